// Package bench measures Greenroom beside its peers. It is a module of its own, so that a game
// never depends on them.
package bench
