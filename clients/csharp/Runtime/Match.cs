using System;
using System.Collections.Generic;
using System.Linq;
using System.Text;
using System.Threading.Tasks;
using Matchbus.Protocol;
using Newtonsoft.Json.Linq;

namespace Matchbus
{
    /// <summary>A match as one client follows it. A game's generated class adds the types.</summary>
    public sealed class Match
    {
        readonly Callbacks callbacks;
        readonly CommandQueue commands;
        SnapshotPush snapshot;
        byte[] patched;

        internal Match(SnapshotPush first, Action<string> send, Callbacks callbacks)
        {
            this.callbacks = callbacks;
            commands = new CommandQueue(first.Match, send, callbacks);
            snapshot = first;
        }

        /// <summary>Replace all state with the view. It comes first, after any gap, and with each patch.</summary>
        public event Action ViewChanged;

        /// <summary>The next event after the view, with none missing and none repeated.</summary>
        public event Action<JToken> EventReceived;

        public event Action<bool> LiveChanged;

        /// <summary>The outcome is null if the player left first, or the client closed.</summary>
        public event Action<Outcome> Ended;

        public string Id => snapshot.Match;
        public string Game => snapshot.Game;

        /// <summary>The game's version, which a migration raises.</summary>
        public long Version => snapshot.Version;

        /// <summary>This connection's seats. An observer has none.</summary>
        public IReadOnlyList<int> Seats { get; private set; } = new int[0];

        /// <summary>The match time, in ms, of the latest view or event.</summary>
        public long Time { get; private set; }

        public bool IsRunning { get; private set; } = true;

        /// <summary>False from a drop until the next view, while the match stands still, and after its end.</summary>
        public bool IsLive { get; private set; }

        public Outcome Outcome { get; private set; }

        internal Callbacks Callbacks => callbacks;

        /// <summary>Of an end during a drop, while its final view is awaited.</summary>
        internal Outcome MissedOutcome { get; set; }

        /// <summary>The latest view of seat <c>Seats[local]</c>. Each call makes a new object.</summary>
        public T GetView<T>(int local = 0)
        {
            CheckLocal(local);
            if (patched.Length == 0) return Json.Convert<T>(snapshot.Views.Count > 0 ? snapshot.Views[local] : snapshot.View);
            var text = Encoding.UTF8.GetString(patched);
            return Seats.Count > 1 ? Json.Parse<T[]>(text)[local] : Json.Parse<T>(text);
        }

        /// <summary>
        /// Sends a command for seat <c>Seats[local]</c>, which applies exactly once whatever drops meanwhile.
        /// The task ends once it is journaled, or with a <c>RefusedException</c>.
        /// </summary>
        public Task PlayAsync(object command, int local = 0)
        {
            CheckLocal(local);
            lock (callbacks) return IsRunning ? commands.Add(Json.Write(command), local) : Task.FromException(MatchOver());
        }

        internal void Flush() => commands.Flush();

        internal void Suspend()
        {
            commands.IsConnected = false;
            SetLive(false);
        }

        internal void Receive(IPush push)
        {
            if (!IsRunning) return;
            if (push is UpdatePush update)
            {
                Time = update.Time;
                foreach (var each in update.Events) callbacks.Add(() => callbacks.Raise(EventReceived, each));
                SetLive(true);
            }
            else if (push is SnapshotPush next)
            {
                Show(next);
                commands.SendAgainAfter(next.Acked);
                SetLive(true);
            }
            else if (push is AckPush ack) commands.Acknowledge(ack.N);
            else if (push is RejectedPush rejected) commands.Reject(rejected);
            else if (push is StalledPush) SetLive(false);
            else if (push is EndedPush ended && ended.Match == Id) End(ended.Outcome);
        }

        /// <exception cref="System.IO.InvalidDataException">The patch is damaged. Nothing has changed.</exception>
        internal void ReceivePatch(byte[] message)
        {
            if (!IsRunning) return;
            var patch = new Patch(patched, message);
            patched = patch.Text;
            Time = patch.Time;
            callbacks.Add(() => callbacks.Raise(ViewChanged));
            commands.Acknowledge(patch.Acked);
            SetLive(true);
        }

        internal void End(Outcome outcome, SnapshotPush last = null, RefusedException refusal = null)
        {
            if (!IsRunning) return;
            if (last != null) Show(last);
            IsRunning = false;
            Outcome = outcome ?? MissedOutcome;
            Suspend();
            commands.RejectAll(refusal ?? MatchOver());
            callbacks.Add(() => callbacks.Raise(Ended, Outcome));
        }

        void Show(SnapshotPush next)
        {
            snapshot = next;
            patched = new byte[0];
            Seats = next.Seats.Select(seat => (int)seat).ToArray();
            Time = next.Time;
            callbacks.Add(() => callbacks.Raise(ViewChanged));
            commands.Settle(next);
        }

        void SetLive(bool live)
        {
            if (live == IsLive) return;
            IsLive = live;
            callbacks.Add(() => callbacks.Raise(LiveChanged, live));
        }

        void CheckLocal(int local)
        {
            if (local < 0 || local >= Math.Max(1, Seats.Count)) throw new ArgumentOutOfRangeException(nameof(local));
        }

        static RefusedException MatchOver() => new RefusedException("match_over", "The match is over.");
    }
}
