package dev

import "syscall"

// childAttributes keep Ctrl-C from a child, so that it stops in its turn, and end it if ncmpctl is killed.
func childAttributes() *syscall.SysProcAttr {
	return &syscall.SysProcAttr{Setpgid: true, Pdeathsig: syscall.SIGKILL}
}
