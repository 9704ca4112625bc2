using System;
using System.Collections.Generic;
using System.Linq;
using System.Runtime.ExceptionServices;
using System.Threading;

namespace Matchbus
{
    /// <summary>
    /// Holds calls to the game until the client's state is whole, so that they may throw or call back.
    /// It is also the lock on that state, which it lets go of during each call.
    /// </summary>
    sealed class Callbacks
    {
        readonly Queue<Action> waiting = new Queue<Action>();

        /// <summary>The rest of the current event's handlers, which go first even if one of them polls.</summary>
        readonly Stack<Action> uncalled = new Stack<Action>();
        readonly object oneAtATime = new object();
        List<Exception> thrown;
        int calls;

        public bool IsCalling => calls > 0;

        public void Add(Action call) => waiting.Enqueue(call);

        public void Run()
        {
            while (uncalled.Count + waiting.Count > 0)
            {
                var call = uncalled.Count > 0 ? uncalled.Pop() : waiting.Dequeue();
                calls++;
                Monitor.Exit(this); // The call may wait for a thread that is sending.
                try
                {
                    call();
                }
                finally
                {
                    Monitor.Enter(this);
                    calls--;
                }
            }
        }

        /// <summary>Has <see cref="Run"/> call each handler next, whatever the earlier ones throw.</summary>
        public void Raise<T>(Action<T> handlers, T value) => CallEach(handlers, each => each(value));

        public void Raise(Action handlers) => CallEach(handlers, each => each());

        /// <summary>Does all of the work under the lock, and then throws what handlers threw during it.</summary>
        public void ThrowAfter(Action work)
        {
            var own = new List<Exception>();
            lock (oneAtATime)
            {
                var outer = thrown; // A handler may poll or dispose.
                thrown = own;
                try
                {
                    lock (this) work();
                }
                catch (Exception error)
                {
                    own.Add(error);
                }
                thrown = outer;
            }
            if (own.Count == 1) ExceptionDispatchInfo.Capture(own[0]).Throw();
            if (own.Count > 1) throw new AggregateException(own);
        }

        void CallEach<THandler>(THandler handlers, Action<THandler> call) where THandler : class
        {
            if (handlers == null) return;
            foreach (var handler in (handlers as Delegate).GetInvocationList().AsEnumerable().Reverse())
            {
                uncalled.Push(() =>
                {
                    try
                    {
                        call(handler as THandler);
                    }
                    catch (Exception error)
                    {
                        thrown.Add(error);
                    }
                });
            }
        }
    }
}
