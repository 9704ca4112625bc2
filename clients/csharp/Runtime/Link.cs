using System;
using System.Collections.Generic;
using System.Diagnostics;
using System.Linq;
using System.Text;
using Matchbus.Protocol;
using Newtonsoft.Json.Linq;

namespace Matchbus
{
    /// <summary>One socket's life: its requests, and the pings that find out when it has died.</summary>
    sealed class Link
    {
        const int PingMs = 2000;
        const int UnansweredPings = 5;

        /// <summary>What 32 kbit/s carries between two pings.</summary>
        const int BytesPerPing = 8000;

        readonly ISocket socket;
        readonly Stopwatch sincePing = Stopwatch.StartNew();
        readonly SortedDictionary<long, Action<JToken, RefusedException>> waiting =
            new SortedDictionary<long, Action<JToken, RefusedException>>();
        long lastId;
        bool hasOpened;

        /// <summary>Counts pings and not time, so that a stall of the game is not taken for silence.</summary>
        int silence;

        public Link(ISocket socket) { this.socket = socket; }

        /// <summary>True once, when the socket has connected.</summary>
        public bool JustOpened()
        {
            if (hasOpened || !socket.HasOpened) return false;
            silence = 0;
            return hasOpened = true;
        }

        public bool HasClosed => socket.HasClosed;

        public void Send(string text) => socket.Send(text);

        public bool TryReceive(out byte[] data, out bool isText)
        {
            if (!socket.TryReceive(out data, out isText)) return false;
            silence = 0;
            return true;
        }

        /// <summary>Allows the next message the time that its size may need.</summary>
        public void Expect(long bytes) => silence = -(int)(bytes / BytesPerPing);

        public void Call(JObject message, Action<JToken, RefusedException> answer)
        {
            message["id"] = ++lastId;
            var text = Json.Write(message);
            if (Encoding.UTF8.GetByteCount(text) > Client.MaxMessageBytes)
            {
                answer(null, RefusedException.TooLong());
                return;
            }
            waiting[lastId] = answer;
            Send(text);
        }

        public void Answer(long id, JToken result, RefusedException refusal)
        {
            if (!waiting.TryGetValue(id, out Action<JToken, RefusedException> answer)) return;
            waiting.Remove(id);
            answer(result, refusal);
        }

        /// <summary>Pings if it is time to. False once the gateway has been silent for too long.</summary>
        public bool KeepAlive(Action<TimeSpan> measured)
        {
            if (sincePing.ElapsedMilliseconds < PingMs) return true;
            sincePing.Restart();
            var trip = Stopwatch.StartNew();
            if (hasOpened)
            {
                Call(Json.ToObject(new PingRequest()), (result, refusal) =>
                {
                    if (refusal == null) measured(trip.Elapsed);
                });
            }
            return ++silence <= UnansweredPings;
        }

        public void Close(RefusedException refusal)
        {
            socket.Dispose();
            foreach (var id in waiting.Keys.ToList()) Answer(id, null, refusal);
        }
    }
}
