using System.Linq;
using System.Threading.Tasks;
using Matchbus;
using Matchbus.Games.Blokus;
using Matchbus.Protocol;

/// <summary>Plays Blokus against three bots, with random moves.</summary>
public static class BlokusPlayer
{
    public static async Task<Outcome> PlayAsync(Client client)
    {
        var ended = new TaskCompletionSource<Outcome>();
        client.MatchStarted += started =>
        {
            var match = new BlokusMatch(started);
            match.ViewChanged += view => MoveIfMine(match, view.Turn);
            match.EventReceived += next => MoveIfMine(match, next is Placed placed ? placed.Turn : ((Conceded)next).Turn);
            match.Ended += outcome => ended.TrySetResult(outcome);
        };
        // A match that fails at its start has no first view, so only the room tells of its end.
        client.RoomChanged += room =>
        {
            if (room?.LastMatch != null) ended.TrySetResult(room.LastMatch.Outcome);
        };
        await client.SendAsync(new SignInGuestRequest("Ada"));
        await client.SendAsync(new CreateRoomRequest(BlokusMatch.Game)
        {
            Options = new BlokusOptions { TurnSeconds = 30 },
            Bots = { "easy", "easy", "easy" },
            Start = true,
        });
        return await ended.Task;
    }

    static void MoveIfMine(BlokusMatch match, long? turn)
    {
        if (match.Seats.Any(seat => seat == turn)) match.PlayAsync(new PlaceRandom());
    }
}
