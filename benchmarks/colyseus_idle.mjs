// Memory per idle connection of the Colyseus driver's server. Runs from that driver's folder.
import { Client } from "@colyseus/sdk";
import proc from "../proc.cjs";

const [count, port] = process.argv.slice(2).map(Number);
const server = await proc.start("node", ["server.mjs"], { PORT: port });
await proc.sleep(1000);
const before = proc.rssKb(server.pid);
const client = new Client(`ws://127.0.0.1:${port}`);
for (let joined = 0; joined < count; joined += 100) {
  const { roomId } = await client.create("idle");
  await Promise.all(Array.from({ length: 99 }, () => client.joinById(roomId)));
}
await proc.sleep(5000);
console.log(JSON.stringify({ kb: (proc.rssKb(server.pid) - before) / count }));
process.exit(0);
