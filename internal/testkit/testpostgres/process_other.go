//go:build !linux

package testpostgres

import "syscall"

func attributes() *syscall.SysProcAttr { return nil }

func handOver(string) error { return nil }
