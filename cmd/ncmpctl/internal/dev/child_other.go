//go:build !linux

package dev

import "syscall"

// childAttributes keep Ctrl-C from a child, so that it stops in its turn.
func childAttributes() *syscall.SysProcAttr {
	return &syscall.SysProcAttr{Setpgid: true}
}
