"""WebSocket frames as a client writes them, valid or not."""

CONTINUATION, TEXT, BINARY, CLOSE, PING, PONG, FIN = 0, 1, 2, 8, 9, 10, 0x80


def frame(first_byte, payload, mask=b"\x01\x80\xfe\x7f", length_bytes=0):
    length_bytes = length_bytes or (2 if len(payload) > 125 else 0)
    length = {0: len(payload), 2: 126, 8: 127}[length_bytes]
    extended = len(payload).to_bytes(length_bytes) if length_bytes else b""
    masked = bytes(byte ^ mask[index % 4] for index, byte in enumerate(payload))
    return bytes([first_byte, 0x80 | length]) + extended + mask + masked
