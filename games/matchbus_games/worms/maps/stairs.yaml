# A stepped pyramid with a cellar. Back jumps climb it. For 2 to 5 players.
metadata:
  ancho: 78.26087
  alto: 44.52174
  fondo: tex5.png
objetos:
  - vida_gusanos: 100
  - {tipo: viga, tamanio: grande, x: 19, y: 28, angulo: 0}
  - {tipo: viga, tamanio: grande, x: 24, y: 27, angulo: 0}
  - {tipo: viga, tamanio: grande, x: 29, y: 26, angulo: 0}
  - {tipo: viga, tamanio: grande, x: 34, y: 25, angulo: 0}
  - {tipo: viga, tamanio: grande, x: 39, y: 24, angulo: 0}
  - {tipo: viga, tamanio: grande, x: 33, y: 32, angulo: 0}
  - {tipo: viga, tamanio: grande, x: 39, y: 32, angulo: 0}
  - {tipo: viga, tamanio: grande, x: 27.3, y: 31, angulo: -0.3491}
  - {tipo: viga, tamanio: grande, x: 16.4, y: 24.6, angulo: 1.5708}
  - {tipo: viga, tamanio: grande, x: 59, y: 28, angulo: 0}
  - {tipo: viga, tamanio: grande, x: 54, y: 27, angulo: 0}
  - {tipo: viga, tamanio: grande, x: 49, y: 26, angulo: 0}
  - {tipo: viga, tamanio: grande, x: 44, y: 25, angulo: 0}
  - {tipo: viga, tamanio: grande, x: 45, y: 32, angulo: 0}
  - {tipo: viga, tamanio: grande, x: 50.7, y: 31, angulo: 0.3491}
  - {tipo: viga, tamanio: grande, x: 61.6, y: 24.6, angulo: -1.5708}
  - {tipo: gusano, x: 19, y: 26.7}
  - {tipo: gusano, x: 24, y: 25.7}
  - {tipo: gusano, x: 29, y: 24.7}
  - {tipo: gusano, x: 34, y: 23.7}
  - {tipo: gusano, x: 35, y: 30.7}
  - {tipo: gusano, x: 59, y: 26.7}
  - {tipo: gusano, x: 54, y: 25.7}
  - {tipo: gusano, x: 49, y: 24.7}
  - {tipo: gusano, x: 44, y: 23.7}
  - {tipo: gusano, x: 43, y: 30.7}
armas:
  - {tipo: Banana, habilitada: si, municiones: 3}
  - {tipo: Dinamita, habilitada: si, municiones: infinitas}
