// Package pool has the types that a game handles when it pools objects: the [Hooks] that make and
// clean them, the [Lease] by which it holds one, the [Group] that releases many at once, and their
// configuration. Pools themselves are registered with a pipeline, in package greenroom.
package pool
