/** What a game's `game.js` exports, and what the hall gives it. */

import type { Outcome, Values } from "./protocol.js";

export interface GamePage {
  /** Draw a match in `root`, an empty element that fills the window below the hall's bar. */
  mount(root: HTMLElement, context: Context): Hooks;
  strings?: Strings;
  /** Files of the page's folder: a square icon, a 2:1 picture for the hall, and a stylesheet. */
  icon?: string;
  cover?: string;
  stylesheet?: string;
  preferred?: Preferred;
}

/** What the hall offers first, where that is not the server's default. */
export interface Preferred {
  /** The room form starts with these, and Play against bots uses them. */
  options?: Values;
  /** Laid over `options` for Play against bots. */
  botOptions?: Values;
  /** The queue that Quick match joins. */
  mode?: string;
}

/**
 * Texts by language and key, with `{name}` for a value. The hall reads these keys, all optional:
 * `tagline`, `option.FIELD`, `option.FIELD.VALUE`, `option.FIELD.help`, the same three for
 * `choice` and `loadout`, `profile`, `profile.FIELD`, `mode.NAME`, `bot.LEVEL`, `refusal.CODE`,
 * `reason.TEXT`, and `title`.
 * A refusal whose text is empty is not shown.
 */
export type Strings = Record<string, Record<string, string>>;

export interface Seat {
  /** No two seats have the same: a second "Ada" is "Ada 2". */
  name: string;
  /** The bot's level, or null for a human. */
  bot: string | null;
  team: number | null;
  choices: Values;
  /** The connection has dropped, or the player has left. */
  away: boolean;
  /** In a drop-in match: no one has it now, and it has no name. */
  vacant?: boolean;
}

export interface Context {
  /** Always current, so read it when drawing. */
  readonly seats: Seat[];
  /** The seats played here. An observer has none, and a replay has the seat that it shows, if any. */
  readonly mine: number[];
  readonly options: Values;
  readonly replay: boolean;
  /**
   * Whether a command sent now takes effect now. It is false from a drop until the next snapshot,
   * while the server is late with an answer, after the end, and in a replay. Take no new input
   * then, and predict nothing. The hall tells the player why.
   */
  readonly live: boolean;
  /** Aborted when the page is taken down. Pass it to `addEventListener`. */
  readonly signal: AbortSignal;
  /**
   * Send a command for seat `mine[local]`, exactly once. It resolves to whether the game took
   * it, and the hall shows a refusal in the player's language. One sent during an outage, such as
   * the release of a key, waits for the outage to end.
   */
  play(command: object, local?: number): Promise<boolean>;
  /** Seat `mine[local]`'s commands that await their answer, each with its `performance.now()`. */
  pending(local?: number): { command: any; at: number }[];
  /**
   * Match time in ms. It runs between updates, stands still during an outage and after the end,
   * and follows a replay's pause, speed and seek. It is an estimate that an update can set back,
   * so show it on clocks, and let only events end a turn or a phase.
   */
  now(): number;
  /** The recent round trip to the server, in ms. */
  latency(): number;
  /** One of the page's `strings`, in the player's language. */
  t(key: string, values?: Record<string, string | number>): string;
  /** Call `draw` on each animation frame until the page is taken down. */
  everyFrame(draw: () => void): void;
}

export interface Hooks {
  /**
   * Replace all state with `view`. It comes first, and again after a reconnection or a seek.
   * `views` has the view of each seat in `mine`, for local players who see different things.
   */
  snapshot(view: any, time: number, views: any[]): void;
  /** With view sync, each view after a snapshot. Without this, `snapshot` gets those too. */
  view?(view: any, time: number, views: any[]): void;
  /** The next events. With `skipping`, a replay is seeking, so start no animation. */
  update?(events: any[], time: number, skipping: boolean): void;
  /** Someone in `context.seats` went away, came back, joined or left. */
  seatsChanged?(): void;
  /** `context.live` has changed. Any `snapshot` or `update` that changed it came first. */
  liveChanged?(): void;
  /** The hall lays the result over the page a moment later. */
  ended?(outcome: Outcome): void;
  destroy?(): void;
}
