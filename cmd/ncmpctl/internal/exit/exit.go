// Package exit ties errors to the exit codes of ncmpctl.
package exit

import (
	"errors"
	"fmt"

	"example.com/ncmp/cmd/ncmpctl/internal/api"
	"example.com/ncmp/cmd/ncmpctl/internal/input"
)

// The exit codes, beside 0 and the 1 of any other failure.
const (
	// Refused means that nothing was done.
	Refused = 2
	// PartlyFailed means that the work ran, and some or all of its targets failed.
	PartlyFailed = 3
)

type exitError struct {
	error
	code int
}

// Refusal is an error with the code Refused.
func Refusal(format string, args ...any) error {
	return exitError{fmt.Errorf(format, args...), Refused}
}

// PartialFailure is an error with the code PartlyFailed.
func PartialFailure(format string, args ...any) error {
	return exitError{fmt.Errorf(format, args...), PartlyFailed}
}

// Code is that of a command that failed.
func Code(err error) int {
	if exit, ok := errors.AsType[exitError](err); ok {
		return exit.code
	}
	answer, answered := errors.AsType[*api.Error](err)
	if _, badFile := errors.AsType[*input.Error](err); badFile || answered && answer.Refused() {
		return Refused
	}
	return 1
}
