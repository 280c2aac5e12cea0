// Package test holds the tests that cross packages: faults that other systems have shipped, the
// seeded simulation, the soak and the fleet.
package test
