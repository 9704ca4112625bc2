# One worm each on a small deck with a hump in the middle. A quick match.
metadata:
  ancho: 78.26087
  alto: 44.52174
  fondo: sky3.png
objetos:
  - vida_gusanos: 100
  - {tipo: viga, tamanio: grande, x: 24.204, y: 28, angulo: 0}
  - {tipo: viga, tamanio: grande, x: 30.204, y: 28, angulo: 0}
  - {tipo: viga, tamanio: grande, x: 36.206, y: 27.21, angulo: 0.2618}
  - {tipo: viga, tamanio: grande, x: 20.8, y: 25.4, angulo: 1.5708}
  - {tipo: viga, tamanio: grande, x: 53.796, y: 28, angulo: 0}
  - {tipo: viga, tamanio: grande, x: 47.796, y: 28, angulo: 0}
  - {tipo: viga, tamanio: grande, x: 41.794, y: 27.21, angulo: -0.2618}
  - {tipo: viga, tamanio: grande, x: 57.2, y: 25.4, angulo: -1.5708}
  - {tipo: gusano, x: 32, y: 26.7}
  - {tipo: gusano, x: 46, y: 26.7}
armas:
  - {tipo: Ataque Aereo, habilitada: si, municiones: 1}
  - {tipo: Granada Santa, habilitada: si, municiones: 1}
