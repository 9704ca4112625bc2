// What test_slips.py does with the C# client.

using System;
using System.Linq;
using System.Reflection;
using System.Threading;
using System.Threading.Tasks;
using Matchbus;
using Matchbus.Protocol;
using Newtonsoft.Json.Linq;

static class Slips
{
    static readonly Client client = new Client(Environment.GetEnvironmentVariable("URL"));
    static readonly object Add = new { type = "add" };

    static void Main()
    {
        var name = Environment.GetEnvironmentVariable("SLIP").Replace("_", "");
        typeof(Slips).GetMethod(name, BindingFlags.Static | BindingFlags.NonPublic | BindingFlags.IgnoreCase).Invoke(null, null);
    }

    static void Say(object what) => Console.WriteLine($"> {what}");

    static void SayAnswer(Task task)
    {
        try
        {
            client.PollUntil(task);
            Say("ok");
        }
        catch (RefusedException refusal)
        {
            Say($"{refusal.Code}: {refusal.Message}");
        }
    }

    static Task SignIn() => client.SendAsync(new SignInGuestRequest("Ada"));

    static Match Begin()
    {
        var started = new TaskCompletionSource<Match>();
        client.MatchStarted += started.SetResult;
        SignIn();
        client.SendAsync(new CreateRoomRequest("tally") { Start = true });
        client.PollUntil(started.Task);
        return client.Match;
    }

    static void SignInTwice()
    {
        SayAnswer(SignIn());
        SayAnswer(SignIn());
    }

    static void MoveByPost()
    {
        SignIn();
        var followed = new CorrespondenceMatch<object, JObject>(client, "any");
        SayAnswer(followed.LeaveAsync());
        SayAnswer(followed.LeaveAsync());
        SayAnswer(new CorrespondenceMatch<object, JObject>(client, "any").LeaveAsync());
    }

    static void LongToken()
    {
        client.Token = new string('x', 1500);
        SayAnswer(SignIn());
    }

    sealed class Tally : Match<object, JObject, JObject>
    {
        public Tally(Match match) : base(match, "tally") { }
    }

    static void ThrowingHandlers()
    {
        var untyped = Begin();
        untyped.EventReceived += next => { throw new MissingMemberException(); };
        var match = new Tally(untyped);
        match.EventReceived += next => { throw new MissingMemberException(); };
        match.EventReceived += next => Say($"total {next["total"]}");
        var played = Task.WhenAll(match.PlayAsync(Add), match.PlayAsync(Add));
        var thrown = 0;
        while (!played.IsCompleted)
        {
            try { client.PollUntil(played); }
            catch (AggregateException several) { thrown += several.InnerExceptions.Count; }
            catch (MissingMemberException) { thrown++; }
        }
        Say($"thrown {thrown}");

        client.StateChanged += state => { throw new MissingMemberException(); };
        match.Ended += outcome => Say("ended");
        var request = client.SendAsync(new PingRequest());
        try { client.Dispose(); }
        catch (MissingMemberException) { Say($"the request has ended: {request.IsCompleted}"); }
    }

    static void DisposeInAHandler()
    {
        var match = Begin();
        match.EventReceived += next => client.Dispose();
        match.EventReceived += next => Say($"total {next["total"]}");
        var ended = new TaskCompletionSource<Outcome>();
        match.Ended += ended.SetResult;
        match.Ended += outcome => Say("ended");
        match.PlayAsync(Add);
        client.PollUntil(ended.Task);
    }

    static void PollInAHandler()
    {
        var untyped = Begin();
        var match = new Tally(untyped);
        match.EventReceived += next =>
        {
            if ((int)next["total"] == 1) client.PollUntil(match.PlayAsync(Add));
        };
        match.EventReceived += next => Say($"typed {next["total"]}");
        var said = 0;
        untyped.EventReceived += next =>
        {
            Say($"untyped {next["total"]}");
            said++;
        };
        match.PlayAsync(Add);
        while (said < 2) client.Poll();
    }

    static void OtherThreads()
    {
        var match = Begin();
        JToken total = null;
        match.EventReceived += next => total = next["total"];
        Func<Task> send = () => Task.WhenAll(Enumerable.Range(0, 200).Select(each => match.PlayAsync(Add)));
        SayAnswer(Task.WhenAll(Enumerable.Range(0, 4).Select(each => Task.Run(send))));
        Say(total);
    }

    static void GameLock()
    {
        var match = Begin();
        var board = new object();
        var handling = new ManualResetEventSlim();
        match.EventReceived += next =>
        {
            handling.Set();
            lock (board) Say($"total {next["total"]}");
        };
        SayAnswer(Task.Run(() =>
        {
            lock (board)
            {
                match.PlayAsync(Add);
                handling.Wait();
                return Task.WhenAll(match.PlayAsync(Add), client.SendAsync(new PingRequest()));
            }
        }));
    }

    static async Task SignInAtLast(Action failed)
    {
        while (client.Player == null)
        {
            try { await SignIn(); }
            catch (RefusedException) { failed(); }
        }
    }

    static void Retry()
    {
        var failures = 0;
        var trying = SignInAtLast(() => failures++);
        while (failures < 5 && !trying.IsCompleted) client.Poll();
        Say("a frame between the tries");
    }
}
