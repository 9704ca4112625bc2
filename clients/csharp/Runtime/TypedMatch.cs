using System;
using System.Collections.Generic;
using System.Threading.Tasks;
using Matchbus.Protocol;

namespace Matchbus
{
    /// <summary>A <see cref="Match"/> in one game's types. <c>matchbus types</c> writes its subclass.</summary>
    public abstract class Match<TCommand, TEvent, TView>
    {
        protected Match(Match match, string game)
        {
            if (match.Game != game) throw new ArgumentException($"This is a match of {match.Game}, not {game}.");
            Untyped = match;
            var callbacks = match.Callbacks;
            match.ViewChanged += () =>
            {
                if (ViewChanged != null) callbacks.Raise(ViewChanged, GetView());
            };
            match.EventReceived += json =>
            {
                // An event that a later version of the game has added reads as null.
                var typed = Json.Convert<TEvent>(json);
                if (typed != null) callbacks.Raise(EventReceived, typed);
            };
            match.LiveChanged += live => callbacks.Raise(LiveChanged, live);
            match.Ended += outcome => callbacks.Raise(Ended, outcome);
        }

        /// <inheritdoc cref="Match.ViewChanged"/>
        public event Action<TView> ViewChanged;

        /// <inheritdoc cref="Match.EventReceived"/>
        public event Action<TEvent> EventReceived;

        public event Action<bool> LiveChanged;

        /// <inheritdoc cref="Match.Ended"/>
        public event Action<Outcome> Ended;

        public Match Untyped { get; }
        public IReadOnlyList<int> Seats => Untyped.Seats;
        public long Time => Untyped.Time;
        public bool IsLive => Untyped.IsLive;

        /// <inheritdoc cref="Match.GetView"/>
        public TView GetView(int local = 0) => Untyped.GetView<TView>(local);

        /// <inheritdoc cref="Match.PlayAsync"/>
        public Task PlayAsync(TCommand command, int local = 0) => Untyped.PlayAsync(command, local);
    }
}
