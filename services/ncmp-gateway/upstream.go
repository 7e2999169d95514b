package main

import (
	"errors"
	"slices"
	"strings"
)

// upstreamSettings are those of ONAP's NCMP that an operator must not lose unawares.
type upstreamSettings struct {
	PolicyService string `envconfig:"POLICY_SERVICE_ENABLED" default:"false"`
}

// Validate lets only the words pass that Spring reads as false.
func (s upstreamSettings) Validate() error {
	if slices.Contains([]string{"", "false", "off", "no", "0"}, strings.ToLower(strings.TrimSpace(s.PolicyService))) {
		return nil
	}
	return errors.New("POLICY_SERVICE_ENABLED is set, but this NCMP has no policy executor, and nothing would veto a write; unset it to accept that")
}
