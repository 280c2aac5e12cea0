//go:build !linux

package frame

func readThreadUsage() threadUsage { return threadUsage{} }
