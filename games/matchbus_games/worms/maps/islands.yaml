# Three islands and three lookouts, for 2 to 4 players.
metadata:
  ancho: 78.26087
  alto: 44.52174
  fondo: sky3.png
objetos:
  - vida_gusanos: 100
  - {tipo: viga, tamanio: grande, x: 20, y: 27, angulo: 0}
  - {tipo: viga, tamanio: grande, x: 26, y: 27, angulo: 0}
  - {tipo: viga, tamanio: grande, x: 36, y: 29, angulo: 0}
  - {tipo: viga, tamanio: grande, x: 39, y: 22, angulo: 0}
  - {tipo: viga, tamanio: grande, x: 27, y: 19, angulo: 0}
  - {tipo: viga, tamanio: grande, x: 14.3, y: 25.6, angulo: -0.4363}
  - {tipo: viga, tamanio: grande, x: 58, y: 27, angulo: 0}
  - {tipo: viga, tamanio: grande, x: 52, y: 27, angulo: 0}
  - {tipo: viga, tamanio: grande, x: 42, y: 29, angulo: 0}
  - {tipo: viga, tamanio: grande, x: 51, y: 19, angulo: 0}
  - {tipo: viga, tamanio: grande, x: 63.7, y: 25.6, angulo: 0.4363}
  - {tipo: gusano, x: 20, y: 25.7}
  - {tipo: gusano, x: 26.5, y: 25.7}
  - {tipo: gusano, x: 35.5, y: 27.7}
  - {tipo: gusano, x: 27, y: 17.7}
  - {tipo: gusano, x: 58, y: 25.7}
  - {tipo: gusano, x: 51.5, y: 25.7}
  - {tipo: gusano, x: 42.5, y: 27.7}
  - {tipo: gusano, x: 51, y: 17.7}
