// Package worlds has the seeded simulations of a living world: in memory, on a store, in lockstep and
// on several servers. They play through the public API, against a model that the game keeps.
package worlds
