using System;
using System.Collections.Generic;
using System.Diagnostics;
using System.IO;
using System.Linq;
using System.Text;
using System.Threading;
using System.Threading.Tasks;
using Matchbus.Protocol;
using Newtonsoft.Json.Linq;

namespace Matchbus
{
    public enum ClientState { Connecting, Open, Reconnecting, Closed }

    /// <summary>
    /// Connects, and after any drop connects and resumes by itself. Call <see cref="Poll"/> on every
    /// frame: that is where events are raised and tasks end. Any thread may send.
    /// </summary>
    public sealed class Client : IDisposable
    {
        internal const int MaxMessageBytes = 16 * 1024;
        const int FinalViewRetryMs = 500;
        static readonly string[] FinalRefusals =
            { "bad_token", "bad_message", "too_long", "banned", "replaced", "bad_version" };

        readonly Uri[] urls;
        readonly Callbacks callbacks = new Callbacks();
        readonly Queue<Action> heldRequests = new Queue<Action>();
        readonly Stopwatch sinceDrop = Stopwatch.StartNew();
        readonly Stopwatch sinceFinalViewRefused = new Stopwatch();
        readonly Random random = new Random();
        Link link;
        int attempts, failures;
        double pauseMs;
        bool isLeaving;
        string goodbyeReason;

        /// <param name="urls">Such as <c>ws://127.0.0.1:8081/v1/ws</c>. Several are tried in turn.</param>
        public Client(params string[] urls)
        {
            this.urls = urls.Select(url => new Uri(url)).ToArray();
            if (urls.Length == 0 || this.urls.Any(url => url.Scheme != "ws" && url.Scheme != "wss"))
                throw new ArgumentException("Give at least one URL, each ws:// or wss://.", nameof(urls));
        }

        public event Action<ClientState> StateChanged;
        public event Action<Player> PlayerChanged;

        /// <summary>The room is null once the player has left it.</summary>
        public event Action<RoomView> RoomChanged;

        /// <summary>Subscribe to the match's events here. Its first view follows at once.</summary>
        public event Action<Match> MatchStarted;

        /// <summary>Everything that the server sends, such as a <c>ChatPush</c> or a <c>GoodbyePush</c>.</summary>
        public event Action<IPush> PushReceived;

        /// <summary>For each correspondence match to send what has come due.</summary>
        internal event Action Polled;

        internal Callbacks Callbacks => callbacks;

        public ClientState State { get; private set; }
        public Player Player { get; private set; }
        public RoomView Room { get; private set; }

        /// <summary>The running match, or the room's last.</summary>
        public Match Match { get; private set; }

        /// <summary>Store it, and set it before the first <see cref="Poll"/> to resume an earlier visit.</summary>
        public string Token { get; set; }

        /// <summary>The latest round trip.</summary>
        public TimeSpan Latency { get; private set; }

        /// <summary>Replace it where <c>ClientWebSocket</c> does not work, as in a web build.</summary>
        public Func<Uri, ISocket> OpenSocket { get; set; } = url => new SystemSocket(url);

        /// <summary>Sends a request. The task ends with its result, or with a <c>RefusedException</c>.</summary>
        public Task<TResult> SendAsync<TResult>(Request<TResult> request)
        {
            var done = new TaskCompletionSource<TResult>();
            var message = Json.ToObject(request); // The caller may change it before it is sent.
            var leaves = request is LeaveRoomRequest || SignsOut(request) || (bool?)message["leave"] == true;
            Action<TResult, RefusedException> answer = (result, refusal) =>
            {
                if (leaves) isLeaving = false;
                if (refusal == null) callbacks.Add(() => done.SetResult(result));
                else callbacks.Add(() => done.SetException(refusal));
            };
            Action send = () =>
            {
                isLeaving = leaves;
                if (State == ClientState.Open) Call(request, answer, message);
                else answer(default(TResult), Disconnected());
            };
            lock (callbacks)
            {
                if (State == ClientState.Closed) done.SetException(Disconnected());
                else heldRequests.Enqueue(send);
                // The next poll refuses it otherwise, or a loop that tries again would never let this one end.
                if (State == ClientState.Open) SendHeld();
            }
            return done.Task;
        }

        /// <summary>Does whatever has come due, and then throws what any handler threw.</summary>
        public void Poll() => callbacks.ThrowAfter(Advance);

        /// <summary>For a program with no frames: polls until the task ends, and throws what it threw.</summary>
        public void PollUntil(Task task)
        {
            for (Poll(); !task.IsCompleted; Poll()) Thread.Sleep(1);
            task.GetAwaiter().GetResult();
        }

        /// <summary>Drops the connection for good. The player keeps their place for a while.</summary>
        public void Dispose() => callbacks.ThrowAfter(() =>
        {
            Close();
            // Otherwise what follows would overtake the event that is being raised.
            if (!callbacks.IsCalling) callbacks.Run();
        });

        internal RefusedException Disconnected() => RefusedException.Disconnected(goodbyeReason);

        void Advance()
        {
            SendHeld();
            callbacks.Run();
            if (link == null && State != ClientState.Closed && sinceDrop.ElapsedMilliseconds >= pauseMs)
                link = new Link(OpenSocket(urls[attempts++ % urls.Length]));
            var polled = link;
            if (polled == null) return;
            var hasClosed = polled.HasClosed;
            if (polled.JustOpened()) Resume();
            while (link == polled && polled.TryReceive(out byte[] data, out bool isText))
            {
                if (isText) ReceiveText(data);
                else ReceivePatch(data);
                SendHeld();
                callbacks.Run();
            }
            if (link == polled && (hasClosed || !polled.KeepAlive(trip => Latency = trip))) Drop();
            if (State == ClientState.Open && sinceFinalViewRefused.ElapsedMilliseconds >= FinalViewRetryMs)
                AskForFinalView();
            Match?.Flush();
            Polled?.Invoke();
            callbacks.Run();
        }

        void Close(GoodbyePush goodbye = null)
        {
            if (goodbye != null) goodbyeReason = goodbye.Reason;
            SetState(ClientState.Closed);
            Drop();
            SendHeld();
            Match?.End(null, refusal: Disconnected());
        }

        void Drop()
        {
            var dropped = link;
            link = null;
            dropped?.Close(Disconnected());
            Match?.Suspend();
            if (State == ClientState.Closed) return;
            // Until it has tried every URL once, it is still connecting.
            if (State != ClientState.Connecting || attempts >= urls.Length) SetState(ClientState.Reconnecting);
            pauseMs = Math.Min(100 * Math.Pow(2, failures++), 2000) * (1 + random.NextDouble()) / 2;
            sinceDrop.Restart();
        }

        void Resume()
        {
            if (Token == null)
            {
                SetState(ClientState.Open);
                return;
            }
            Call(new ResumeRequest(Token), (welcome, refusal) =>
            {
                if (link == null) return;
                if (refusal != null && !FinalRefusals.Contains(refusal.Code))
                {
                    Drop();
                    return;
                }
                if (refusal != null)
                {
                    SetPlayer(null);
                    Announce(new GoodbyePush { Code = refusal.Code, Reason = refusal.Message });
                }
                SetState(ClientState.Open);
            });
        }

        /// <summary>
        /// Requests wait for the answer to a leave, which ends the match. A command of it that came after
        /// a request to join the same world again would pass for the new stay's.
        /// </summary>
        void SendHeld()
        {
            while (heldRequests.Count > 0 && State != ClientState.Connecting && !isLeaving) heldRequests.Dequeue()();
        }

        static bool SignsOut(object request) => request is SignOutRequest || request is DeleteAccountRequest;

        internal void Call<TResult>(Request<TResult> request, Action<TResult, RefusedException> answer, JObject message = null)
        {
            link.Call(message ?? Json.ToObject(request), (json, refusal) =>
            {
                var result = Json.Convert<TResult>(json);
                if (refusal == null && (SignsOut(request) || result is Welcome)) SetPlayer(result as Welcome);
                answer(result, refusal);
            });
        }

        void ReceivePatch(byte[] message)
        {
            try
            {
                Match?.ReceivePatch(message);
            }
            catch (InvalidDataException)
            {
                Drop(); // Resuming brings a snapshot.
            }
        }

        void ReceiveText(byte[] data)
        {
            var push = Json.Parse<IPush>(Encoding.UTF8.GetString(data));
            if (push == null) return; // A newer server's.
            Announce(push);
            if (push is ReplyPush reply) link.Answer(reply.Id, reply.Result, null);
            else if (push is RefusalPush no) link.Answer(no.Id ?? 0, null, new RefusedException(no.Code, no.Reason));
            else if (push is ProbePush) link.Send("{\"type\":\"caught_up\"}");
            else if (push is LargePush large) link.Expect(large.Bytes);
            else if (push is RoomPush room) SetRoom(room.Room, missed: Room != null && Room.Id != room.Room.Id);
            else if (push is RoomLeftPush) SetRoom(null, missed: true);
            else if (push is GoodbyePush goodbye && !goodbye.Retry && goodbye.Code != "idle") Close(goodbye);
            else if (push is SnapshotPush first && StartsMatch(first)) Follow(first);
            else Match?.Receive(push);
        }

        /// <summary>A resume repeats the end until the room has heard of it.</summary>
        bool StartsMatch(SnapshotPush snapshot) => Match?.Id != snapshot.Match || !(Match.IsRunning || snapshot.Final);

        void Follow(SnapshotPush first)
        {
            Match?.End(null);
            var match = Match = new Match(first, text => link.Send(text), callbacks);
            callbacks.Add(() => callbacks.Raise(MatchStarted, match));
            match.Receive(first);
        }

        void SetPlayer(Welcome welcome)
        {
            Player = welcome?.Player;
            Token = welcome?.Token;
            callbacks.Add(() => callbacks.Raise(PlayerChanged, welcome?.Player));
            SetRoom(welcome?.Room, missed: true);
        }

        /// <param name="missed">Whether a match that is not this room's will never say that it ended.</param>
        void SetRoom(RoomView room, bool missed)
        {
            if (room != Room) callbacks.Add(() => callbacks.Raise(RoomChanged, room));
            Room = room;
            var match = Match;
            if (!missed || match == null || match.Id == room?.Match) return;
            if (room?.LastMatch?.Match != match.Id)
            {
                match.End(null);
                Match = null;
            }
            else
            {
                match.MissedOutcome = room.LastMatch.Outcome;
                AskForFinalView();
            }
        }

        void AskForFinalView()
        {
            sinceFinalViewRefused.Reset();
            var match = Match;
            if (match?.MissedOutcome == null || !match.IsRunning) return;
            Call(new GetFinalViewRequest(match.Id), (last, refusal) =>
            {
                if (link == null) return; // The next resume asks again.
                if (refusal?.Code == "unavailable") sinceFinalViewRefused.Restart();
                else match.End(null, last);
            });
        }

        void SetState(ClientState state)
        {
            if (state == ClientState.Open) failures = 0;
            if (state == State) return;
            State = state;
            callbacks.Add(() => callbacks.Raise(StateChanged, state));
            SendHeld();
        }

        void Announce(IPush push) => callbacks.Add(() => callbacks.Raise(PushReceived, push));
    }
}
