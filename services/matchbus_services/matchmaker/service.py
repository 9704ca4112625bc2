from matchbus.node import Node


async def serve(node: Node) -> None:
    await node.join()
    node.spawn(node.registry.keep_beating())
    await node.draining.wait()
