// Package streams has the tests of streaming and of the living world, through the public API.
package streams
