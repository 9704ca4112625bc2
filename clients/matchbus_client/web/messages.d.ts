// Written by `make docs` from the native protocol's messages. Do not edit.

/** What the request changed has been pushed before this. */
export type ReplyPush = {
  type: "reply";
  id: number;
  result: any;
};

/** `id` is null if the message was too broken to have one. */
export type RefusalPush = {
  type: "refusal";
  id: number | null;
  code: string;
  reason: string;
};

export type RoomSettingsOnMasterLoss = "end" | "migrate";

export type RoomSettings = {
  name: string | null;
  /** An unlisted room is joined by its id only. */
  listed: boolean;
  /** How long a dropped player keeps a seat in a running match. */
  seat_hold_seconds: number;
  /** Whether a match goes on under the next master, or ends, once its master is gone. */
  on_master_loss: RoomSettingsOnMasterLoss;
};

export type RoomSettingsInput = {
  name?: string | null;
  /** An unlisted room is joined by its id only. */
  listed?: boolean;
  /** How long a dropped player keeps a seat in a running match. */
  seat_hold_seconds?: number;
  /** Whether a match goes on under the next master, or ends, once its master is gone. */
  on_master_loss?: RoomSettingsOnMasterLoss;
};

/** How a room with given options is filled and started. */
export type Seating = {
  fewest: number;
  most: number;
  /** The number of teams, which are of one size unless `drop_in`. 0 is all against all. */
  teams: number;
  /** How many seats one connection may hold. */
  local_seats: number;
  /** Otherwise the match starts on the master's word. */
  starts_when_full: boolean;
  /** Whether players may take a free seat, or a bot's, while the match runs. */
  drop_in: boolean;
  /** How long a drop-in match goes on with no one in its room. None is for ever. */
  empty_seconds: number | null;
  /** Whether the match sleeps in the database between moves, and so may last weeks. */
  correspondence: boolean;
};

export type Phase = "playing" | "starting" | "waiting";

export type Player = {
  /** Starts with `guest:`, `account:` or `outside:`. A guest who registers keeps theirs. */
  id: string;
  /** An alias of 1 or more, for protocols that need an integer. */
  number: number;
  name: string;
};

export type RoomSeat = {
  player: Player | null;
  bot: string | null;
  team: number | null;
  choices: Record<string, any>;
  /** The player has left the running match. */
  left: boolean;
};

export type MemberView = {
  player: Player;
  away: boolean;
};

/** How a match ended. One that was cut short has `aborted` set, no ranks, and is unrated. */
export type Outcome = {
  ranks: number[];
  scores: number[] | null;
  aborted: string | null;
  reason: string | null;
};

export type LastMatch = {
  match: string;
  outcome: Outcome;
  names: string[];
};

export type Unrated = "aborted" | "bots" | "custom_options" | "drop_in" | "ends_with_master" | "guests" | "party" | "rematch" | "repeated" | "unlisted";

export type RoomView = {
  id: string;
  game: string;
  name: string;
  settings: RoomSettings;
  options: Record<string, any>;
  /** The queue whose ratings the running match counts for, if any. */
  mode: string | null;
  seating: Seating;
  phase: Phase;
  master: string;
  seats: (RoomSeat | null)[];
  /** Everyone seated, and the first 32 of the others. */
  members: MemberView[];
  /** A match's observers are not told when this alone changes. */
  member_count: number;
  match: string | null;
  last_match: LastMatch | null;
  /** Why the running match, or one that started now, would change no rating. */
  unrated: Unrated | null;
  /** The players who have agreed to play again. */
  rematch: string[];
  /** The correspondence match that the room has started. The room has no further use. */
  correspondence: string | null;
};

/** The player's room, on joining it and after each change. */
export type RoomPush = {
  type: "room";
  room: RoomView;
};

export type ExitCause = "gone" | "kicked" | "left";

export type RoomLeftPush = {
  type: "room_left";
  why: ExitCause;
};

export type ListedRoomPhase = "playing" | "starting" | "waiting";

export type ListedRoom = {
  id: string;
  /** 1 or more, and unique among the game's rooms. */
  number: number;
  game: string;
  name: string;
  options: Record<string, any>;
  phase: ListedRoomPhase;
  /** The names in the occupied seats. */
  players: string[];
  capacity: number;
  /** Of a running drop-in match: the free seats and the bots'. */
  open_seats: number;
  /** The same as `number`. */
  serial: number;
  /** As the `after` of `list_rooms`, it gives the rooms that follow this one. */
  cursor: string;
};

/** Changes to the watched page. The more watchers there are, the more each one gathers. */
export type RoomsPush = {
  type: "rooms";
  changed: ListedRoom[];
  removed: string[];
};

export type ChatScope = "hall" | "private" | "room";

export type ChatPush = {
  type: "chat";
  sender: Player;
  scope: ChatScope;
  text: string;
};

export type InvitationPush = {
  type: "invitation";
  sender: Player;
  room: string;
  game: string;
  name: string;
  /** The room's, or 0 if it is unlisted. */
  number: number;
};

export type RejectedPush = {
  type: "rejected";
  n: number;
  code: string;
  reason: string;
};

/**
 * The whole view after event `seq`. It starts a match, and follows any gap or reconnection.
 *
 * `seats` are this connection's; an observer has none. Commands up to `acked` are done, and the
 * latest of those that were turned down are in `rejected`. A command up to `forgotten` may have
 * been turned down too. `view` is the first seat's; if the seats' views differ, `views` has each.
 * `version` is the game's. A snapshot also follows a migration to a later one.
 * If `sync_rate` is not 0, patches keep the view current. `final` marks the view at the end.
 */
export type SnapshotPush = {
  type: "snapshot";
  match: string;
  game: string;
  seats: number[];
  seq: number;
  time: number;
  acked: number;
  rejected: RejectedPush[];
  view: any;
  views: any[];
  forgotten: number;
  version: number;
  sync_rate: number;
  final: boolean;
};

/** The events this connection may see, up to event `seq`, at `time` ms of match time. */
export type UpdatePush = {
  type: "update";
  seq: number;
  time: number;
  events: any;
};

/** The next view, and the commands that it includes. Over a WebSocket it is `data` alone. */
export type PatchPush = {
  type: "patch";
  data: string;
};

/** Follows patches once a second. Answer with `caught_up`, or the match's pushes stop. */
export type ProbePush = {
  type: "probe";
};

/** Commands up to `n` are journaled and applied. Their events came first. */
export type AckPush = {
  type: "ack";
  n: number;
};

export type EndedPush = {
  type: "ended";
  match: string;
  outcome: Outcome;
};

/** The match stands still, as its worker or Redis is away, until an `update` or `snapshot`. */
export type StalledPush = {
  type: "stalled";
};

/** Keeps a balancer from closing a quiet TCP socket. It needs no answer. */
export type HeartbeatPush = {
  type: "heartbeat";
};

/** The next WebSocket message has this many `bytes`, so a slow link may seem silent. */
export type LargePush = {
  type: "large";
  bytes: number;
};

/** The server closes the connection next. If `retry`, connect again and `resume`. */
export type GoodbyePush = {
  type: "goodbye";
  code: string;
  reason: string;
  retry: boolean;
};

export type TicketState = "cancelled" | "matched" | "timed_out" | "waiting";

/** After `matched`, the room and its match follow. */
export type QueueStatusPush = {
  type: "queue_status";
  state: TicketState;
  game: string;
  mode: string;
  waited_seconds: number;
  /** Tickets in this queue, or 0 once this one has left it. */
  waiting: number;
};

/** Times are Unix time. */
export type CorrespondenceSummary = {
  match: string;
  game: string;
  /** The game's. */
  version: number;
  /** Rises by one with each change. */
  revision: number;
  options: Record<string, any>;
  seats: RoomSeat[];
  /** The seats that the match is waiting for. */
  turn: number[];
  /** When the game's next timer runs. */
  deadline: number | null;
  started_at: number;
  unrated: Unrated | null;
  outcome: Outcome | null;
};

/**
 * One of the player's matches has changed.
 *
 * `events` lead from the previous revision to this one. If they are null, or a revision was
 * missed, get a snapshot. Nothing is sent again after a drop.
 */
export type CorrespondenceUpdatePush = {
  type: "correspondence_update";
  summary: CorrespondenceSummary;
  time: number;
  events: any;
};

export type Relation = "blocked" | "friend" | "received" | "sent";

/** `sender` has asked to be friends (`received`), or has accepted (`friend`). */
export type FriendNewsPush = {
  type: "friend_news";
  sender: Player;
  relation: Relation;
};

export type Welcome = {
  player: Player;
  /** Give it to `resume`, on any gateway. */
  token: string;
  room: RoomView | null;
};

export type GameInfo = {
  name: string;
  title: string;
  version: number;
  /** JSON Schema, with ranges and defaults. */
  options: Record<string, any>;
  /** JSON Schema. */
  choices: Record<string, any>;
  modes: Record<string, Record<string, any>>;
  bots: string[];
  maps: string[];
  /** The path under which gateways serve the game's browser code. */
  page: string | null;
  /** JSON Schema of any one command. */
  commands: Record<string, any>;
  /** JSON Schema of any one event. It is empty, and so allows anything, if the game lists none. */
  events: Record<string, any>;
  /** JSON Schema. It is empty if the game's `view` declares no type. */
  view: Record<string, any>;
  /** JSON Schema, if the game keeps profiles. */
  profile: Record<string, any> | null;
  /** JSON Schema of the request of `set_loadout`, if the game has loadouts. */
  loadout_request: Record<string, any> | null;
  /** The seconds by which observers see a match late. */
  observer_delay: number;
  /** Whether anyone without a seat may watch a match. */
  observers: boolean;
  /** Whether players may watch a finished match. */
  replays: boolean;
};

export type OnlinePlayer = {
  player: Player;
  /** In a running match, or watching one. */
  playing: boolean;
};

export type Standing = {
  rank: number;
  player: Player;
  rating: number;
  matches: number;
};

export type PastSeat = {
  name: string;
  /** The player's id, or None for a bot. */
  player: string | null;
  team: number | null;
  rating_change: number | null;
  /** Seconds into a drop-in match. A vacant seat of one has no name. */
  joined: number;
};

export type HistoryEntry = {
  match: string;
  game: string;
  /** The queue whose ratings the match counts for, if any. */
  mode: string | null;
  /** Unix time. */
  ended_at: number;
  seconds: number;
  seats: PastSeat[];
  outcome: Outcome;
  rated: boolean;
  unrated: Unrated | null;
  /** Tells apart the times that players left a drop-in match. `seconds` is when they did. */
  part: string | null;
  /** False while a drop-in match that the player left runs on, and once its replay is gone. */
  has_replay: boolean;
};

/** One seat of a match. */
export type Seat = {
  name: string;
  /** The bot's level, or None for a human. */
  bot: string | null;
  team: number | null;
  /** The seat's `Game.choices`, checked and with defaults filled in. */
  choices: Record<string, any>;
  /** Limits of the player's client that the rules allow for, as named by its protocol. */
  traits: string[];
  /** In a drop-in match: no one has the seat now, and the next to join may get it. */
  vacant: boolean;
  /** The player's id, which is the same in all their matches. None for a bot. */
  player: string | null;
  /** The engine's. A game reads it with `Table.loadout`, and finds this empty. */
  loadout: string;
};

export type ReplayInfo = {
  match: string;
  game: string;
  options: Record<string, any>;
  seats: Seat[];
  outcome: Outcome;
  /** Unix time. */
  ended_at: number;
  /** The match's length in ms. */
  time: number;
  /** The match time at which each page begins, from 0. */
  pages: number[];
  /** The replay can be asked for by any `seat` below this. */
  seat_views: number;
  /** If so, days may pass between updates, and a viewer should skip them. */
  correspondence: boolean;
};

/** As the `update` push. With view sync, a page's first `patch` holds a whole view. */
export type ReplayUpdate = {
  seq: number;
  time: number;
  events: any;
  patch?: string;
};

/**
 * An observer's view after event `seq`, and the updates from there to the next page.
 *
 * They are as `version` of the game made them. Where that changes, start again from the view.
 */
export type ReplayPage = {
  seq: number;
  time: number;
  view: any;
  updates: ReplayUpdate[];
  version: number;
};

/** A sign-in whose token still resumes. Times are Unix time. */
export type SessionInfo = {
  id: string;
  issued_at: number;
  expires_at: number;
  current: boolean;
};

export type AccountInfo = {
  player: Player;
  guest: boolean;
  has_password: boolean;
  issuer: string | null;
  subject: string | null;
  /** The newest 100. */
  sessions: SessionInfo[];
};

export type PastMatch = {
  match: string;
  game: string;
  /** The queue whose ratings the match counts for, if any. */
  mode: string | null;
  /** Unix time. */
  ended_at: number;
  seconds: number;
  seats: PastSeat[];
  outcome: Outcome;
  rated: boolean;
  unrated: Unrated | null;
  /** Tells apart the times that players left a drop-in match. `seconds` is when they did. */
  part: string | null;
};

export type Export = {
  /** On the first page, everything but the history. */
  data: Record<string, any>;
  history: PastMatch[];
  next: number | null;
};

/** As `snapshot`. `view` is null if the match was cut short, or is kept from observers. */
export type CorrespondenceSnapshot = {
  summary: CorrespondenceSummary;
  seats: number[];
  time: number;
  acked: number;
  view: any;
  views: any[];
};

export type ProfileInfo = {
  /** Rises with each change of the profile. 0 is a new player's. */
  version: number;
  profile: Record<string, any>;
  /** Of the last `set_loadout` that was accepted. */
  request: Record<string, any>;
};

export type FriendStatus = "offline" | "online" | "playing";

export type Contact = {
  player: string;
  name: string;
  relation: Relation;
  /** Only a friend's is told. */
  status: FriendStatus | null;
};

export type SignInGuestRequest = {
  type: "sign_in_guest";
  name: string;
  version?: number;
};

/** Sign in to a built-in account, creating it first if `register` is set. */
export type SignInRequest = {
  type: "sign_in";
  name: string;
  password: string;
  register?: boolean;
  version?: number;
};

/** Sign in with what the account service, or `matchbus accounts add`, gave out. */
export type SignInCredentialsRequest = {
  type: "sign_in_credentials";
  player_id: number;
  access_token: string;
  client: string;
  version?: number;
};

/**
 * Sign in with a JWT, or whatever the server's hook takes. The first time makes an account.
 *
 * That account gets the name in the token, or else `name`.
 */
export type SignInTokenRequest = {
  type: "sign_in_token";
  token: string;
  name?: string | null;
  version?: number;
};

/** Take over the token's player, room and seats from any earlier connection. */
export type ResumeRequest = {
  type: "resume";
  token: string;
  version?: number;
};

/** Leave any room or queue, and revoke this connection's token. */
export type SignOutRequest = {
  type: "sign_out";
};

/** Needs no sign-in. */
export type PingRequest = {
  type: "ping";
};

/** The result is a list of `GameInfo`. Needs no sign-in. */
export type ListGamesRequest = {
  type: "list_games";
};

export type RoomStatus = "full" | "open" | "playing";

/**
 * The result is a list of `ListedRoom`: open, then full, then playing, each newest first.
 *
 * With no `limit` it is the first 5,000 of those, oldest first.
 */
export type ListRoomsRequest = {
  type: "list_rooms";
  game?: string | null;
  /** `rooms` pushes then keep this page up to date. Only a first page can be watched. */
  watch?: boolean;
  status?: RoomStatus | null;
  /** Only rooms whose names start so, in order of name. */
  name?: string | null;
  limit?: number | null;
  /** The `cursor` of the last room of the page before. */
  after?: string | null;
};

export type UnwatchRoomsRequest = {
  type: "unwatch_rooms";
};

/** The result is a list of up to 50 `OnlinePlayer` whose names start with `name`. */
export type FindPlayersRequest = {
  type: "find_players";
  name?: string;
};

/**
 * Create a room, as its master. `bots` lists the levels for the seats after the master's.
 *
 * Without `auto_start`, the room waits for the master even if its game starts full tables.
 */
export type CreateRoomRequest = {
  type: "create_room";
  game: string;
  options?: Record<string, any>;
  settings?: RoomSettingsInput;
  sit?: boolean;
  bots?: string[];
  start?: boolean;
  auto_start?: boolean;
  leave?: boolean;
};

/** Join a room that is waiting for players. With `sit`, a room with no free seat refuses. */
export type JoinRoomRequest = {
  type: "join_room";
  room: string;
  sit?: boolean;
  leave?: boolean;
};

/** Join a room without a seat, whether or not its match is running. */
export type ObserveRequest = {
  type: "observe";
  room: string;
  leave?: boolean;
};

/** Leave the room. A seat in a running match is given up for good. */
export type LeaveRoomRequest = {
  type: "leave_room";
};

/** The master replaces the options, the settings or both. */
export type ConfigureRoomRequest = {
  type: "configure_room";
  options?: Record<string, any> | null;
  settings?: RoomSettingsInput | null;
};

/**
 * Move to `seat` or the first free one, or change the team and choices of one's own.
 *
 * With `extra`, keep the seats already held and take one more for a local player.
 */
export type SitRequest = {
  type: "sit";
  seat?: number | null;
  team?: number | null;
  choices?: Record<string, any> | null;
  extra?: boolean;
};

/** Give up `seat`, or all of one's seats. */
export type StandRequest = {
  type: "stand";
  seat?: number | null;
};

/** The master seats a bot, changes its level or, with a null level, removes it. */
export type SetBotRequest = {
  type: "set_bot";
  seat: number;
  level: string | null;
};

/** The master removes a member, until they invite them. A seat in a running match is safe. */
export type KickRequest = {
  type: "kick";
  player: string;
};

/** The master starts a match, or another with the same table. Free seats are closed up. */
export type StartMatchRequest = {
  type: "start_match";
};

/** Agree to play again, or turn that down for all. Once everyone seated agrees, it starts. */
export type RematchRequest = {
  type: "rematch";
  agree?: boolean;
};

/** Chat to one's room, or from outside a room to the hall; with `to`, to that player only. */
export type SayRequest = {
  type: "say";
  text: string;
  to?: string | null;
};

/** Invite a player to one's own room, or to `room`. */
export type InviteRequest = {
  type: "invite";
  player: string;
  room?: string | null;
};

/** The result is the last `snapshot` of the room's last match, for one who missed its end. */
export type GetFinalViewRequest = {
  type: "get_final_view";
  match: string;
};

/**
 * Wait for a match. A room's master queues its members as one party.
 *
 * `local_seats` counts the players at this connection, and `choices` holds each one's picks.
 */
export type JoinQueueRequest = {
  type: "join_queue";
  game: string;
  mode?: string | null;
  local_seats?: number;
  choices?: Record<string, any>[];
  timeout_seconds?: number;
};

export type LeaveQueueRequest = {
  type: "leave_queue";
};

/** The result is a list of `Standing`. */
export type GetLeaderboardRequest = {
  type: "get_leaderboard";
  game: string;
  mode?: string | null;
  offset?: number;
  limit?: number;
};

/** The result is a list of `HistoryEntry`, newest first: one's own, or `player`'s. */
export type GetHistoryRequest = {
  type: "get_history";
  player?: string | null;
  offset?: number;
  limit?: number;
};

/** The result is a `ReplayInfo`. `seat` asks for that seat's side, if the game allows it. */
export type GetReplayRequest = {
  type: "get_replay";
  match: string;
  seat?: number | null;
};

/** The result is a `ReplayPage`. `page` is an index into `ReplayInfo.pages`. */
export type GetReplayPageRequest = {
  type: "get_replay_page";
  match: string;
  page: number;
  seat?: number | null;
};

/** A guest becomes a built-in account, and keeps their id, seats and history. */
export type LinkPasswordRequest = {
  type: "link_password";
  name: string;
  password: string;
};

/** A guest becomes the account of a token that has none yet, and keeps all they have. */
export type LinkTokenRequest = {
  type: "link_token";
  token: string;
};

/** It ends every other session. */
export type ChangePasswordRequest = {
  type: "change_password";
  password: string;
  new_password: string;
};

/** The result is an `AccountInfo`. */
export type GetAccountRequest = {
  type: "get_account";
};

/** Revoke the token of `session`, or every token and credential but this connection's. */
export type EndSessionsRequest = {
  type: "end_sessions";
  session?: string | null;
};

/** The result is an `Export`. Ask again with its `next`, until that is null. */
export type ExportDataRequest = {
  type: "export_data";
  offset?: number;
};

/** Delete the player for good, and sign out. An account with a password must give it. */
export type DeleteAccountRequest = {
  type: "delete_account";
  password?: string;
};

/** The result is a list of the player's `CorrespondenceSummary`, the most pressing first. */
export type ListCorrespondenceRequest = {
  type: "list_correspondence";
};

/** The result is a `CorrespondenceSnapshot`. Whoever has no seat gets an observer's. */
export type GetCorrespondenceRequest = {
  type: "get_correspondence";
  match: string;
};

/**
 * A game command. The result is a `CorrespondenceUpdate`.
 *
 * `n` counts the player's accepted commands from 1. If the answer is lost, send the same again:
 * it applies once.
 */
export type PlayCorrespondenceRequest = {
  type: "play_correspondence";
  match: string;
  n: number;
  command: any;
  local?: number;
};

/** Give up one's seats for good. */
export type LeaveCorrespondenceRequest = {
  type: "leave_correspondence";
  match: string;
};

/** The result is a `ProfileInfo`. */
export type GetProfileRequest = {
  type: "get_profile";
  game: string;
};

/** Keep a request for all later matches, if the game accepts it. The result is the loadout. */
export type SetLoadoutRequest = {
  type: "set_loadout";
  game: string;
  request: Record<string, any>;
};

/** The result is the loadout that a match would get now, unless the game refuses it. */
export type GetLoadoutRequest = {
  type: "get_loadout";
  game: string;
};

/** The result is a list of `Contact`. */
export type ListContactsRequest = {
  type: "list_contacts";
};

/** Ask a player, or the account with that `name`, to be friends. Or accept their request. */
export type AddFriendRequest = {
  type: "add_friend";
  player?: string | null;
  name?: string | null;
};

/** End a friendship, take a request back or turn one down. */
export type RemoveFriendRequest = {
  type: "remove_friend";
  player: string;
};

/** Get no chat, invitations or requests from a player, and meet them in no queue. */
export type BlockRequest = {
  type: "block";
  player: string;
};

export type UnblockRequest = {
  type: "unblock";
  player: string;
};

/** Tell the moderators about a player. The server adds the chat, and keeps `match`'s replay. */
export type ReportRequest = {
  type: "report";
  player: string;
  reason: string;
  match?: string | null;
};

export type Requests = {
  sign_in_guest: { message: SignInGuestRequest; result: Welcome };
  sign_in: { message: SignInRequest; result: Welcome };
  sign_in_credentials: { message: SignInCredentialsRequest; result: Welcome };
  sign_in_token: { message: SignInTokenRequest; result: Welcome };
  resume: { message: ResumeRequest; result: Welcome };
  sign_out: { message: SignOutRequest; result: null };
  ping: { message: PingRequest; result: null };
  list_games: { message: ListGamesRequest; result: GameInfo[] };
  list_rooms: { message: ListRoomsRequest; result: ListedRoom[] };
  unwatch_rooms: { message: UnwatchRoomsRequest; result: null };
  find_players: { message: FindPlayersRequest; result: OnlinePlayer[] };
  create_room: { message: CreateRoomRequest; result: null };
  join_room: { message: JoinRoomRequest; result: null };
  observe: { message: ObserveRequest; result: null };
  leave_room: { message: LeaveRoomRequest; result: null };
  configure_room: { message: ConfigureRoomRequest; result: null };
  sit: { message: SitRequest; result: null };
  stand: { message: StandRequest; result: null };
  set_bot: { message: SetBotRequest; result: null };
  kick: { message: KickRequest; result: null };
  start_match: { message: StartMatchRequest; result: null };
  rematch: { message: RematchRequest; result: null };
  say: { message: SayRequest; result: null };
  invite: { message: InviteRequest; result: null };
  get_final_view: { message: GetFinalViewRequest; result: SnapshotPush };
  join_queue: { message: JoinQueueRequest; result: null };
  leave_queue: { message: LeaveQueueRequest; result: null };
  get_leaderboard: { message: GetLeaderboardRequest; result: Standing[] };
  get_history: { message: GetHistoryRequest; result: HistoryEntry[] };
  get_replay: { message: GetReplayRequest; result: ReplayInfo };
  get_replay_page: { message: GetReplayPageRequest; result: ReplayPage };
  link_password: { message: LinkPasswordRequest; result: Welcome };
  link_token: { message: LinkTokenRequest; result: Welcome };
  change_password: { message: ChangePasswordRequest; result: Welcome };
  get_account: { message: GetAccountRequest; result: AccountInfo };
  end_sessions: { message: EndSessionsRequest; result: null };
  export_data: { message: ExportDataRequest; result: Export };
  delete_account: { message: DeleteAccountRequest; result: null };
  list_correspondence: { message: ListCorrespondenceRequest; result: CorrespondenceSummary[] };
  get_correspondence: { message: GetCorrespondenceRequest; result: CorrespondenceSnapshot };
  play_correspondence: { message: PlayCorrespondenceRequest; result: CorrespondenceUpdatePush };
  leave_correspondence: { message: LeaveCorrespondenceRequest; result: null };
  get_profile: { message: GetProfileRequest; result: ProfileInfo };
  set_loadout: { message: SetLoadoutRequest; result: any };
  get_loadout: { message: GetLoadoutRequest; result: any };
  list_contacts: { message: ListContactsRequest; result: Contact[] };
  add_friend: { message: AddFriendRequest; result: null };
  remove_friend: { message: RemoveFriendRequest; result: null };
  block: { message: BlockRequest; result: null };
  unblock: { message: UnblockRequest; result: null };
  report: { message: ReportRequest; result: null };
};

export type ServerPushes = {
  reply: ReplyPush;
  refusal: RefusalPush;
  room: RoomPush;
  room_left: RoomLeftPush;
  rooms: RoomsPush;
  chat: ChatPush;
  invitation: InvitationPush;
  snapshot: SnapshotPush;
  update: UpdatePush;
  patch: PatchPush;
  probe: ProbePush;
  ack: AckPush;
  rejected: RejectedPush;
  ended: EndedPush;
  stalled: StalledPush;
  heartbeat: HeartbeatPush;
  large: LargePush;
  goodbye: GoodbyePush;
  queue_status: QueueStatusPush;
  correspondence_update: CorrespondenceUpdatePush;
  friend_news: FriendNewsPush;
};
