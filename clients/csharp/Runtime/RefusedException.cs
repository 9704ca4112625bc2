using System;

namespace Matchbus
{
    /// <summary>The server's "no", or <c>disconnected</c> if its answer was lost.</summary>
    public sealed class RefusedException : Exception
    {
        public RefusedException(string code, string reason) : base(reason) { Code = code; }

        public string Code { get; }

        internal static RefusedException Disconnected(string reason) =>
            new RefusedException("disconnected", reason ?? "There is no connection.");

        internal static RefusedException TooLong() =>
            new RefusedException("too_long", "The message is too long.");
    }
}
