// Package child ties a child process to its parent.
package child

import "syscall"

// Attributes keep Ctrl-C from a child, so that it stops in its turn, and end it if its parent is killed.
func Attributes() *syscall.SysProcAttr {
	return &syscall.SysProcAttr{Setpgid: true, Pdeathsig: syscall.SIGKILL}
}
