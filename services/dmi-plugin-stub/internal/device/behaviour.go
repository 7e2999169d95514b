package device

import (
	"cmp"
	"context"
	"errors"
	"net/http"
	"slices"
	"time"

	"example.com/ncmp/pkg/backoff"
	"example.com/ncmp/pkg/plugin"
)

// Behaviour is how a device misbehaves. The variables set it for all devices.
type Behaviour struct {
	// Calls are those that Delay, FailStatus, Silent and Unreachable apply to.
	Calls      Calls    `json:"calls,omitempty" envconfig:"NCMP_STUB_CALLS" default:"data"`
	Delay      Duration `json:"delay,omitempty" envconfig:"NCMP_STUB_DELAY" default:"0s" zero:"allowed"`
	FailStatus int      `json:"failStatus,omitempty" envconfig:"NCMP_STUB_FAIL_STATUS" default:"0" zero:"allowed"`
	// Silent accepts async requests and publishes nothing, and leaves other calls waiting.
	Silent bool `json:"silent,omitempty" envconfig:"NCMP_STUB_SILENT" default:"false"`
	// Unreachable fails calls as not sent.
	Unreachable bool `json:"unreachable,omitempty" envconfig:"NCMP_STUB_UNREACHABLE" default:"false"`
	// BatchStatus refuses each batch that names the device.
	BatchStatus int `json:"batchStatus,omitempty" envconfig:"NCMP_STUB_BATCH_STATUS" default:"0" zero:"allowed"`
	// NoAsync answers an async read as if it were a plain one.
	NoAsync bool `json:"noAsync,omitempty" envconfig:"NCMP_STUB_NO_ASYNC" default:"false"`
}

// UnreachableReason is what clients are told of a device that is Unreachable.
const UnreachableReason = "the device is set to be unreachable"

// Calls is a kind of call to a plugin.
type Calls string

// The kinds. The empty one means DataCalls, which include SubscriptionCalls.
const (
	DataCalls         Calls = "data"
	SubscriptionCalls Calls = "subscriptions"
	ModuleCalls       Calls = "modules"
	allCalls          Calls = "all"
)

// Duration is written as 250ms, in JSON too.
type Duration time.Duration

// MarshalText implements encoding.TextMarshaler.
func (d Duration) MarshalText() ([]byte, error) {
	return []byte(time.Duration(d).String()), nil
}

// UnmarshalText implements encoding.TextUnmarshaler.
func (d *Duration) UnmarshalText(text []byte) error {
	parsed, err := time.ParseDuration(string(text))
	*d = Duration(parsed)
	return err
}

// Validate refuses a behaviour that cannot be acted out.
func (b Behaviour) Validate() error {
	isFailure := func(status int) bool { return status == 0 || status >= 400 && status < 600 }
	switch {
	case !slices.Contains([]Calls{"", DataCalls, SubscriptionCalls, ModuleCalls, allCalls}, b.Calls):
		return errors.New("calls (NCMP_STUB_CALLS) must be data, subscriptions, modules or all")
	case b.Delay < 0:
		return errors.New("delay (NCMP_STUB_DELAY) is negative")
	case !isFailure(b.FailStatus) || !isFailure(b.BatchStatus):
		return errors.New("failStatus and batchStatus (NCMP_STUB_FAIL_STATUS, NCMP_STUB_BATCH_STATUS) must be 0, or from 400 to 599")
	}
	return nil
}

// On returns the behaviour as it applies to one kind of call.
func (b Behaviour) On(calls Calls) Behaviour {
	if set := cmp.Or(b.Calls, DataCalls); set != allCalls && set != calls && (set != DataCalls || calls != SubscriptionCalls) {
		b.Delay, b.FailStatus, b.Silent, b.Unreachable = 0, 0, false, false
	}
	return b
}

// Failure is the error that the device is set to give, or nil.
func (b Behaviour) Failure() error {
	if b.Unreachable {
		return plugin.NotSent(plugin.Errorf(http.StatusServiceUnavailable, UnreachableReason))
	}
	if b.FailStatus == 0 {
		return nil
	}
	return plugin.Errorf(b.FailStatus, "the device is set to fail")
}

// Act plays the behaviour out on a call that waits for its answer.
func (b Behaviour) Act(ctx context.Context) error {
	if b.Silent {
		<-ctx.Done()
	}
	if b.Silent || b.Delay > 0 && !backoff.Sleep(ctx, time.Duration(b.Delay)) {
		return plugin.Errorf(http.StatusGatewayTimeout, "the device did not answer")
	}
	return b.Failure()
}
