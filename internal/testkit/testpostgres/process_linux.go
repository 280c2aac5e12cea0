package testpostgres

import (
	"os"
	"syscall"
)

// nobody is the number of that user and of its group.
const nobody = 65534

// attributes also ends the server if the test is killed or times out.
func attributes() *syscall.SysProcAttr {
	process := &syscall.SysProcAttr{Pdeathsig: syscall.SIGQUIT}
	if os.Geteuid() == 0 {
		process.Credential = &syscall.Credential{Uid: nobody, Gid: nobody}
	}
	return process
}

// handOver gives a folder to the user that the server runs as.
func handOver(folder string) error {
	if os.Geteuid() != 0 {
		return nil
	}
	return os.Chown(folder, nobody, nobody)
}
