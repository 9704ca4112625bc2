# Ten rafts over a long reef, with two worms each for 10 players.
metadata:
  ancho: 78.26087
  alto: 44.52174
  fondo: sky3.png
objetos:
  - vida_gusanos: 100
  - {tipo: viga, tamanio: grande, x: 7, y: 20, angulo: 0}
  - {tipo: viga, tamanio: grande, x: 14, y: 14, angulo: 0}
  - {tipo: viga, tamanio: grande, x: 21, y: 20, angulo: 0}
  - {tipo: viga, tamanio: grande, x: 28, y: 14, angulo: 0}
  - {tipo: viga, tamanio: grande, x: 35, y: 20, angulo: 0}
  - {tipo: viga, tamanio: grande, x: 6, y: 29, angulo: 0}
  - {tipo: viga, tamanio: grande, x: 12.018, y: 28.368, angulo: 0.2094}
  - {tipo: viga, tamanio: grande, x: 17.72, y: 28.368, angulo: -0.2094}
  - {tipo: viga, tamanio: grande, x: 23.738, y: 29, angulo: 0}
  - {tipo: viga, tamanio: grande, x: 29.738, y: 29, angulo: 0}
  - {tipo: viga, tamanio: grande, x: 39, y: 31, angulo: 0}
  - {tipo: viga, tamanio: chica, x: 39, y: 9, angulo: 0}
  - {tipo: viga, tamanio: grande, x: 71, y: 20, angulo: 0}
  - {tipo: viga, tamanio: grande, x: 64, y: 14, angulo: 0}
  - {tipo: viga, tamanio: grande, x: 57, y: 20, angulo: 0}
  - {tipo: viga, tamanio: grande, x: 50, y: 14, angulo: 0}
  - {tipo: viga, tamanio: grande, x: 43, y: 20, angulo: 0}
  - {tipo: viga, tamanio: grande, x: 72, y: 29, angulo: 0}
  - {tipo: viga, tamanio: grande, x: 65.982, y: 28.368, angulo: -0.2094}
  - {tipo: viga, tamanio: grande, x: 60.28, y: 28.368, angulo: 0.2094}
  - {tipo: viga, tamanio: grande, x: 54.262, y: 29, angulo: 0}
  - {tipo: viga, tamanio: grande, x: 48.262, y: 29, angulo: 0}
  - {tipo: gusano, x: 7, y: 18.7}
  - {tipo: gusano, x: 14, y: 12.7}
  - {tipo: gusano, x: 21, y: 18.7}
  - {tipo: gusano, x: 28, y: 12.7}
  - {tipo: gusano, x: 35, y: 18.7}
  - {tipo: gusano, x: 4.5, y: 27.7}
  - {tipo: gusano, x: 8, y: 27.7}
  - {tipo: gusano, x: 22.5, y: 27.7}
  - {tipo: gusano, x: 27, y: 27.7}
  - {tipo: gusano, x: 31, y: 27.7}
  - {tipo: gusano, x: 71, y: 18.7}
  - {tipo: gusano, x: 64, y: 12.7}
  - {tipo: gusano, x: 57, y: 18.7}
  - {tipo: gusano, x: 50, y: 12.7}
  - {tipo: gusano, x: 43, y: 18.7}
  - {tipo: gusano, x: 73.5, y: 27.7}
  - {tipo: gusano, x: 70, y: 27.7}
  - {tipo: gusano, x: 55.5, y: 27.7}
  - {tipo: gusano, x: 51, y: 27.7}
  - {tipo: gusano, x: 47, y: 27.7}
