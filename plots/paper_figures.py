"""Tables 1, 2 and 3 of Zhang, Jiang and Chai (Biometrika, 2010) as CSV. The oracle's zeros do not vary."""

COUNTS = """\
loss,p,method,MRME,CZ,CZ_sd,IZ,IZ_sd
poisson,25,SCAD,0.2428,17.74,5.46,0,0
poisson,25,L1,0.3503,14.21,4.91,0,0
poisson,25,weighted L1,0.1077,21.32,2.48,0,0
poisson,25,oracle,0.0861,23,0,0,0
poisson,100,SCAD,0.0409,91.73,12.56,0,0
poisson,100,L1,0.0712,88.00,14.94,0,0
poisson,100,weighted L1,0.0161,94.84,5.89,0,0
poisson,100,oracle,0.0105,98,0,0,0
poisson,190,SCAD,0.0010,184.37,8.52,0,0
poisson,190,L1,0.0019,181.13,13.87,0,0
poisson,190,weighted L1,0.0004,185.25,4.97,0,0
poisson,190,oracle,0.0002,188,0,0,0
"""

BINARY = """\
loss,p,method,MRME,CZ,CZ_sd,IZ,IZ_sd,MAMR
deviance,25,SCAD,0.2504,18.86,4.37,0.01,0.10,0.1153
deviance,25,L1,0.3774,11.31,5.48,0.00,0.00,0.1218
deviance,25,weighted L1,0.2409,18.11,2.26,0.01,0.10,0.1160
deviance,25,oracle,0.1164,21,0,0,0,0.1042
exponential,25,SCAD,0.2566,18.92,4.13,0.00,0.00,0.1162
exponential,25,L1,0.3356,12.28,5.54,0.00,0.00,0.1232
exponential,25,weighted L1,0.2176,19.07,1.66,0.01,0.10,0.1175
exponential,25,oracle,0.1276,21,0,0,0,0.1042
deviance,100,SCAD,0.0612,94.74,2.32,0.03,0.17,0.1166
deviance,100,L1,0.1148,76.39,12.97,0.00,0.00,0.1313
deviance,100,weighted L1,0.0782,89.00,6.38,0.04,0.19,0.1235
deviance,100,oracle,0.0240,96,0,0,0,0.1043
exponential,100,SCAD,0.0915,94.37,2.91,0.05,0.21,0.1209
exponential,100,L1,0.1141,76.05,11.99,0.00,0.00,0.1315
exponential,100,weighted L1,0.0723,90.60,4.70,0.04,0.19,0.1222
exponential,100,oracle,0.0310,96,0,0,0,0.1043
deviance,190,SCAD,0.0230,185.09,1.53,0.02,0.14,0.1136
deviance,190,L1,0.0847,158.19,17.26,0.00,0.00,0.1401
deviance,190,weighted L1,0.0539,176.51,8.17,0.03,0.17,0.1273
deviance,190,oracle,0.0121,186,0,0,0,0.1044
exponential,190,SCAD,0.0360,184.62,2.20,0.01,0.10,0.1170
exponential,190,L1,0.0746,161.15,14.73,0.00,0.00,0.1386
exponential,190,weighted L1,0.0489,178.70,5.91,0.04,0.19,0.1271
exponential,190,oracle,0.0150,186,0,0,0,0.1044
"""

ARRHYTHMIA = """\
loss,method,MMR,selected
deviance,unpenalized,0.4265,257.00
deviance,SCAD,0.2550,16.13
deviance,L1,0.2358,45.46
deviance,weighted L1,0.2340,26.44
exponential,unpenalized,0.4323,257.00
exponential,SCAD,0.2666,15.83
exponential,L1,0.2397,43.79
exponential,weighted L1,0.2366,18.77
"""
