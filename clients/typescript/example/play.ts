import { Client } from "matchbus-client";
import type { Blokus } from "./blokus.js";

/** Plays Blokus against three bots, with random moves, and resolves to the ranks. */
export async function play(url: string): Promise<number[]> {
  const client = new Client<Blokus>({ url });
  const ended = new Promise<number[]>((resolve) => {
    // A match that fails at its start has no first view, so only the room tells of its end.
    client.on("room", ({ room }) => room.last_match && resolve(room.last_match.outcome.ranks));
    client.on("match", (match) => {
      const moveIfMine = ({ turn }: { turn: number | null }) => {
        if (turn !== null && match.seats.includes(turn)) {
          match.play({ type: "place_random" }).catch(console.warn);
        }
      };
      match.follow({
        snapshot: moveIfMine,
        update: (events) => events.forEach(moveIfMine),
        ended: (outcome) => resolve(outcome.ranks),
      });
    });
  });
  try {
    await client.request("sign_in_guest", { name: "Ada" });
    await client.request("create_room", {
      game: "blokus",
      options: { turn_seconds: 30 },
      bots: ["easy", "easy", "easy"],
      start: true,
    });
    return await ended;
  } finally {
    client.close();
  }
}
