package request

import (
	"encoding/binary"
	"fmt"
)

// Delivery is how far a target's result has come.
type Delivery uint8

// The stages of a result. Their values are stored.
const (
	// Open has no result yet.
	Open Delivery = iota
	// Settled has a result, which the client may not have yet.
	Settled
	// Delivered is on the client's topic, or is kept and has no topic to go to.
	Delivered
	// Undeliverable is in the dead letters.
	Undeliverable
)

// Outcome is what the ledger remembers of a target's result: enough to tell
// the record that won from any other, and to deliver it again identically.
type Outcome struct {
	Delivery Delivery
	// Unstored says that the result needed storage, and there was none left.
	Unstored bool
	Code     uint16
	// Winner is the fingerprint of the record that settled the target.
	Winner uint64
	// SettledAt is in Unix milliseconds.
	SettledAt int64
}

// Outcomes are those of one chunk, in the order of its targets.
type Outcomes []Outcome

const outcomeBytes = 1 + 1 + 2 + 8 + 8

// Encode returns the stored form: per target, the fields in their order, big-endian.
func (outcomes Outcomes) Encode() []byte {
	data := make([]byte, 0, len(outcomes)*outcomeBytes)
	for _, o := range outcomes {
		var unstored byte
		if o.Unstored {
			unstored = 1
		}
		data = binary.BigEndian.AppendUint16(append(data, byte(o.Delivery), unstored), o.Code)
		data = binary.BigEndian.AppendUint64(data, o.Winner)
		data = binary.BigEndian.AppendUint64(data, uint64(o.SettledAt))
	}
	return data
}

// DecodeOutcomes reads the outcomes of size targets. No data means that all are open.
func DecodeOutcomes(data []byte, size int) (Outcomes, error) {
	if len(data) != 0 && len(data) != size*outcomeBytes {
		return nil, fmt.Errorf("%d bytes are not the outcomes of %d targets", len(data), size)
	}
	outcomes := make(Outcomes, size)
	for i := 0; len(data) > 0; i, data = i+1, data[outcomeBytes:] {
		outcomes[i] = Outcome{
			Delivery:  Delivery(data[0]),
			Unstored:  data[1] != 0,
			Code:      binary.BigEndian.Uint16(data[2:]),
			Winner:    binary.BigEndian.Uint64(data[4:]),
			SettledAt: int64(binary.BigEndian.Uint64(data[12:])),
		}
	}
	return outcomes, nil
}

// Count returns how many outcomes are at a stage.
func (outcomes Outcomes) Count(stage Delivery) int {
	count := 0
	for _, o := range outcomes {
		if o.Delivery == stage {
			count++
		}
	}
	return count
}
