//go:build !linux

package child

import "syscall"

// Attributes keep Ctrl-C from a child, so that it stops in its turn.
func Attributes() *syscall.SysProcAttr {
	return &syscall.SysProcAttr{Setpgid: true}
}
