# Two towers of three floors face each other over a wall. For 2 to 4 players.
metadata:
  ancho: 78.26087
  alto: 44.52174
  fondo: tex4.png
objetos:
  - vida_gusanos: 100
  - {tipo: viga, tamanio: grande, x: 21, y: 31, angulo: 0}
  - {tipo: viga, tamanio: grande, x: 27, y: 31, angulo: 0}
  - {tipo: viga, tamanio: grande, x: 18.4, y: 27.6, angulo: 1.5708}
  - {tipo: viga, tamanio: grande, x: 21, y: 24.2, angulo: 0}
  - {tipo: viga, tamanio: grande, x: 27, y: 24.2, angulo: 0}
  - {tipo: viga, tamanio: grande, x: 18.4, y: 20.8, angulo: 1.5708}
  - {tipo: viga, tamanio: grande, x: 21, y: 17.4, angulo: 0}
  - {tipo: viga, tamanio: grande, x: 26.6, y: 16.2, angulo: 0.4363}
  - {tipo: viga, tamanio: grande, x: 33, y: 31, angulo: 0}
  - {tipo: viga, tamanio: grande, x: 39, y: 31, angulo: 0}
  - {tipo: viga, tamanio: grande, x: 39, y: 27.6, angulo: 1.5708}
  - {tipo: viga, tamanio: chica, x: 39, y: 21, angulo: 0}
  - {tipo: viga, tamanio: grande, x: 57, y: 31, angulo: 0}
  - {tipo: viga, tamanio: grande, x: 51, y: 31, angulo: 0}
  - {tipo: viga, tamanio: grande, x: 59.6, y: 27.6, angulo: -1.5708}
  - {tipo: viga, tamanio: grande, x: 57, y: 24.2, angulo: 0}
  - {tipo: viga, tamanio: grande, x: 51, y: 24.2, angulo: 0}
  - {tipo: viga, tamanio: grande, x: 59.6, y: 20.8, angulo: -1.5708}
  - {tipo: viga, tamanio: grande, x: 57, y: 17.4, angulo: 0}
  - {tipo: viga, tamanio: grande, x: 51.4, y: 16.2, angulo: -0.4363}
  - {tipo: viga, tamanio: grande, x: 45, y: 31, angulo: 0}
  - {tipo: gusano, x: 22, y: 29.7}
  - {tipo: gusano, x: 28, y: 29.7}
  - {tipo: gusano, x: 25, y: 22.9}
  - {tipo: gusano, x: 21, y: 16.1}
  - {tipo: gusano, x: 56, y: 29.7}
  - {tipo: gusano, x: 50, y: 29.7}
  - {tipo: gusano, x: 53, y: 22.9}
  - {tipo: gusano, x: 57, y: 16.1}
armas:
  - {tipo: Mortero, habilitada: si, municiones: infinitas}
  - {tipo: Teletransportacion, habilitada: si, municiones: 3}
