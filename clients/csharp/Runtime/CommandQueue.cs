using System;
using System.Collections.Generic;
using System.Diagnostics;
using System.Text;
using System.Threading.Tasks;
using Matchbus.Protocol;

namespace Matchbus
{
    /// <summary>Numbers a match's commands, and keeps each until the server has answered it.</summary>
    sealed class CommandQueue
    {
        /// <summary>The most that a message adds to its command.</summary>
        const int EnvelopeBytes = 96;

        // A burst, as after an outage, must stay under the gateway's limit on input.
        const int WindowMs = 250;
        const int CostPerWindow = 150;

        sealed class Command
        {
            public readonly TaskCompletionSource<bool> Done = new TaskCompletionSource<bool>();
            public string Json;
            public int Local, Cost;
            public long Number;
        }

        readonly string matchField;
        readonly Action<string> send;
        readonly Callbacks callbacks;
        readonly List<Command> pending = new List<Command>();
        readonly Stopwatch window = Stopwatch.StartNew();
        long lastNumber, lastSent;
        int spent;

        public CommandQueue(string match, Action<string> send, Callbacks callbacks)
        {
            matchField = $",\"match\":\"{match}\"";
            this.send = send;
            this.callbacks = callbacks;
        }

        /// <summary>False from a drop until the next snapshot.</summary>
        public bool IsConnected { get; set; }

        public Task Add(string json, int local)
        {
            var bytes = Encoding.UTF8.GetByteCount(json) + EnvelopeBytes;
            if (bytes > Client.MaxMessageBytes) return Task.FromException(RefusedException.TooLong());
            var command = new Command { Json = json, Local = local, Cost = 1 + bytes / 256, Number = ++lastNumber };
            pending.Add(command);
            Flush();
            return command.Done.Task;
        }

        public void Flush()
        {
            if (!IsConnected || lastSent == lastNumber) return;
            if (window.ElapsedMilliseconds >= WindowMs)
            {
                window.Restart();
                spent = 0;
            }
            foreach (var command in pending)
            {
                if (command.Number <= lastSent) continue;
                if (spent + command.Cost > CostPerWindow) return;
                spent += command.Cost;
                lastSent = command.Number;
                var match = command.Number == 1 ? matchField : "";
                send($"{{\"type\":\"play\",\"n\":{command.Number},\"local\":{command.Local},\"command\":{command.Json}{match}}}");
            }
        }

        /// <summary>Answers the commands that a snapshot accounts for.</summary>
        public void Settle(SnapshotPush snapshot)
        {
            snapshot.Rejected.ForEach(Reject);
            var unknown = new RefusedException("result_unknown", "The command is done, but may have been refused.");
            Answer(command => command.Number <= snapshot.Forgotten, unknown);
            Acknowledge(snapshot.Acked);
        }

        /// <summary>If Redis lost commands that it had acknowledged, the numbers go back with it.</summary>
        public void SendAgainAfter(long acked)
        {
            lastNumber = lastSent = acked;
            foreach (var command in pending) command.Number = ++lastNumber;
            IsConnected = true;
            Flush();
        }

        public void Acknowledge(long number) => Answer(command => command.Number <= number, null);

        public void Reject(RejectedPush push) =>
            Answer(command => command.Number == push.N, new RefusedException(push.Code, push.Reason));

        public void RejectAll(RefusedException refusal) => Answer(command => true, refusal);

        void Answer(Predicate<Command> answered, RefusedException refusal)
        {
            foreach (var command in pending.FindAll(answered))
            {
                if (refusal == null) callbacks.Add(() => command.Done.SetResult(true));
                else callbacks.Add(() => command.Done.SetException(refusal));
            }
            pending.RemoveAll(answered);
        }
    }
}
