using System;
using System.Collections.Concurrent;
using System.Collections.Generic;
using System.IO;
using System.Net.WebSockets;
using System.Text;
using System.Threading;
using System.Threading.Tasks;

namespace Matchbus
{
    /// <summary>Reads on the thread pool, so it answers the gateway's pings while the game stalls.</summary>
    sealed class SystemSocket : ISocket
    {
        const int MaxUnreadBytes = 32 << 20;
        const int SilenceMs = 10000;

        readonly ClientWebSocket socket = new ClientWebSocket();
        readonly ConcurrentQueue<KeyValuePair<byte[], bool>> unread =
            new ConcurrentQueue<KeyValuePair<byte[], bool>>();
        Task sending = Task.CompletedTask;
        int unreadBytes;
        volatile bool hasOpened, hasClosed;

        public SystemSocket(Uri url)
        {
            Task.Run(() => ReceiveAll(url));
        }

        public bool HasOpened => hasOpened;
        public bool HasClosed => hasClosed;

        public void Send(string text)
        {
            var data = new ArraySegment<byte>(Encoding.UTF8.GetBytes(text));
            sending = SendAfter(sending, data);
        }

        public bool TryReceive(out byte[] data, out bool isText)
        {
            var found = unread.TryDequeue(out KeyValuePair<byte[], bool> message);
            data = message.Key;
            isText = message.Value;
            if (found) Interlocked.Add(ref unreadBytes, -data.Length);
            return found;
        }

        public void Dispose() => socket.Dispose();

        async Task SendAfter(Task previous, ArraySegment<byte> data)
        {
            await previous.ConfigureAwait(false);
            try
            {
                await socket.SendAsync(data, WebSocketMessageType.Text, true, CancellationToken.None)
                    .ConfigureAwait(false);
            }
            catch (Exception)
            {
                // The reader finds out too, once it has read any goodbye.
            }
        }

        async Task ReceiveAll(Uri url)
        {
            var buffer = new ArraySegment<byte>(new byte[16 * 1024]);
            var message = new MemoryStream();
            var silence = new CancellationTokenSource();
            try
            {
                await socket.ConnectAsync(url, CancellationToken.None);
                hasOpened = true;
                while (Volatile.Read(ref unreadBytes) + message.Length < MaxUnreadBytes)
                {
                    var part = await socket.ReceiveAsync(buffer, silence.Token);
                    // `Link` sees only whole messages, so it would wait minutes for the rest of a large one.
                    silence.CancelAfter(part.EndOfMessage ? Timeout.Infinite : SilenceMs);
                    if (part.MessageType == WebSocketMessageType.Close) break;
                    message.Write(buffer.Array, 0, part.Count);
                    if (!part.EndOfMessage) continue;
                    var isText = part.MessageType == WebSocketMessageType.Text;
                    Interlocked.Add(ref unreadBytes, (int)message.Length);
                    unread.Enqueue(new KeyValuePair<byte[], bool>(message.ToArray(), isText));
                    message.SetLength(0);
                }
            }
            catch (Exception)
            {
                // Each runtime has its own exceptions for a lost socket, and all mean "reconnect".
            }
            hasClosed = true;
        }
    }
}
