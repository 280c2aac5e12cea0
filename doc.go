// Package greenroom loads a game server's assets in the background, pools its objects, and streams
// its worlds around the players, inside a time budget per tick.
//
// A process has one [Pipeline], whose methods are safe on any goroutine. Each match or zone has a
// [Room], which belongs to the goroutine that runs its loop: the game calls [Room.Tick], which
// never waits, and results reach the game only there.
//
//   - [Load] and [Request] give decoded assets.
//   - [Register] makes pools, [Pool.Preload] warms one, and [Pool.In] gives a room its [Stash].
//   - [Room.Stream] activates the parts of a level that are near its observers.
//   - [Room.Schedule] puts the game's own work into the same budget.
//   - [Pipeline.Swap] and [Pipeline.Reload] bring in new content while rooms run.
package greenroom
