using System;
using System.Collections.Generic;
using System.Diagnostics;
using System.Linq;
using System.Threading.Tasks;
using Matchbus.Protocol;
using Newtonsoft.Json.Linq;

namespace Matchbus
{
    /// <summary>Follows one correspondence match, from within the client's <c>Poll</c>, until it is disposed.</summary>
    public sealed class CorrespondenceMatch<TCommand, TView> : IDisposable
    {
        /// <summary>A push can be lost, and an observer gets none.</summary>
        const int LookMs = 20000;
        const int RetryMs = 1000;
        static readonly string[] PassingRefusals = { "disconnected", "unavailable", "timeout" };

        readonly Client client;
        readonly Queue<Move> moves = new Queue<Move>();
        readonly Stopwatch clock = Stopwatch.StartNew();
        CorrespondenceSnapshot snapshot;
        long lookAt, retryAt;
        bool isAsking, isDisposed;

        public CorrespondenceMatch(Client client, string id)
        {
            this.client = client;
            Id = id;
            client.Polled += Poll;
            client.PushReceived += OnPush;
            client.PlayerChanged += OnPlayer;
            client.StateChanged += OnState;
        }

        /// <summary>Gives the first view, and the view after each change to the match.</summary>
        public event Action<TView> ViewChanged;

        /// <summary>The match cannot be read, as when there is none with this id. It is then disposed.</summary>
        public event Action<RefusedException> Failed;

        public string Id { get; }

        /// <summary>Null until the first view.</summary>
        public CorrespondenceSummary Summary => snapshot?.Summary;

        /// <summary>This player's seats. An observer has none.</summary>
        public IReadOnlyList<int> Seats { get; private set; } = new int[0];

        public bool IsMyTurn => Seats.Any(seat => Summary.Turn.Contains(seat));

        /// <summary>The view of seat <c>Seats[local]</c>, or null if there is none to show.</summary>
        public TView GetView(int local = 0) =>
            Json.Convert<TView>(snapshot?.Views.Count > 0 ? snapshot.Views[local] : snapshot?.View);

        /// <summary>Applies exactly once whatever drops meanwhile. The task ends once the view shows it.</summary>
        public Task PlayAsync(TCommand command, int local = 0)
        {
            var json = Json.Parse<JToken>(Json.Write(command));
            return Add(new Move { Play = new PlayCorrespondenceRequest(Id, 0, json) { Local = local } });
        }

        /// <summary>Gives up the player's seats for good.</summary>
        public Task LeaveAsync() => Add(new Move());

        /// <summary>Stops following. The player keeps their seats.</summary>
        public void Dispose()
        {
            lock (client.Callbacks) Stop(client.Disconnected());
        }

        Task Add(Move move)
        {
            lock (client.Callbacks)
            {
                if (isDisposed || client.State == ClientState.Closed) move.Done.SetException(client.Disconnected());
                else moves.Enqueue(move);
            }
            return move.Done.Task;
        }

        void Poll()
        {
            var now = clock.ElapsedMilliseconds;
            if (isDisposed || isAsking || client.State != ClientState.Open || now < retryAt) return;
            if (now >= lookAt) Look();
            else if (moves.Count > 0) Send(moves.Peek());
        }

        void Look()
        {
            lookAt = clock.ElapsedMilliseconds + LookMs;
            Ask(new GetCorrespondenceRequest(Id), (next, refusal) =>
            {
                if (refusal != null)
                {
                    client.Callbacks.Add(() => client.Callbacks.Raise(Failed, refusal));
                    Stop(refusal);
                    return;
                }
                if (next.Summary.Revision != Summary?.Revision) client.Callbacks.Add(ShowView);
                snapshot = next;
                Seats = next.Seats.Select(seat => (int)seat).ToArray();
                if (Summary.Outcome != null) lookAt = long.MaxValue;
                if (moves.Count > 0 && moves.Peek().IsAnswered) Finish(moves.Dequeue());
            });
        }

        void ShowView()
        {
            if (ViewChanged != null) client.Callbacks.Raise(ViewChanged, GetView());
        }

        void Send(Move move)
        {
            Action<object, RefusedException> answer = (result, refusal) =>
            {
                move.IsAnswered = true;
                move.Refusal = refusal;
                lookAt = 0;
            };
            // A command that is sent again keeps its number, so that it applies once.
            if (move.Play?.N == 0) move.Play.N = snapshot.Acked + 1;
            if (move.Play == null) Ask(new LeaveCorrespondenceRequest(Id), answer);
            else Ask<CorrespondenceUpdatePush>(move.Play, answer);
        }

        void Ask<TResult>(Request<TResult> request, Action<TResult, RefusedException> answer)
        {
            isAsking = true;
            client.Call(request, (result, refusal) =>
            {
                isAsking = false;
                if (isDisposed) return;
                if (refusal == null || !PassingRefusals.Contains(refusal.Code))
                {
                    answer(result, refusal);
                    return;
                }
                retryAt = clock.ElapsedMilliseconds + RetryMs;
                lookAt = 0;
            });
        }

        void Finish(Move move) => client.Callbacks.Add(() =>
        {
            if (move.Refusal == null) move.Done.SetResult(true);
            else move.Done.SetException(move.Refusal);
        });

        void Stop(RefusedException refusal)
        {
            isDisposed = true;
            client.Polled -= Poll;
            client.PushReceived -= OnPush;
            client.PlayerChanged -= OnPlayer;
            client.StateChanged -= OnState;
            foreach (var move in moves)
            {
                if (!move.IsAnswered) move.Refusal = refusal;
                Finish(move);
            }
            moves.Clear();
        }

        void OnPush(IPush push)
        {
            var summary = (push as CorrespondenceUpdatePush)?.Summary;
            if (summary?.Match == Id && summary.Revision > (Summary?.Revision ?? -1)) lookAt = 0;
        }

        void OnPlayer(Player player)
        {
            if (player == null) Dispose();
        }

        void OnState(ClientState state)
        {
            if (state == ClientState.Closed) Dispose();
            else lookAt = 0;
        }

        sealed class Move
        {
            public readonly TaskCompletionSource<bool> Done = new TaskCompletionSource<bool>();

            /// <summary>Null for leaving.</summary>
            public PlayCorrespondenceRequest Play;
            public bool IsAnswered;
            public RefusedException Refusal;
        }
    }
}
