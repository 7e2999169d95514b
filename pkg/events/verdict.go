package events

import (
	"encoding/json"
	"fmt"
	"time"

	"example.com/ncmp/pkg/kafka"
)

// Extensions of a request to a plugin, each with the value "true". ONAP's NCMP sets neither, and its plugins ignore both.
const (
	// HeaderVerdicts says that the reply may have a Verdict for each device.
	HeaderVerdicts = "ce_verdicts"
	// HeaderResumed says that the plugin had lost these watches, so their subscribers may have missed changes.
	HeaderResumed = "ce_resumed"
)

// The values of Verdict.Status.
const (
	VerdictAccepted    = "ACCEPTED"
	VerdictRejected    = "REJECTED"
	VerdictUnreachable = "UNREACHABLE"
)

// Verdict is a plugin's answer for some devices of a PluginSubscription.
type Verdict struct {
	Status  string   `json:"status"`
	Reason  string   `json:"reason,omitempty"`
	Handles []string `json:"cmHandleIds"`
}

// Verdicts answer a request that had HeaderVerdicts. A device that they leave out, or
// call unreachable, stays pending, and a later reply to the same request may settle it.
type Verdicts []Verdict

type verdictsReply struct {
	SubscriptionReply
	Verdicts Verdicts `json:"verdicts"`
}

// verdictBytes is about the most that one record holds, and far less than any topic takes.
const verdictBytes = 128 << 10

// Records returns the replies. To a reader that knows no verdicts, each is a rejection.
func (v Verdicts) Records(topic string, request CloudEvent, newID func() string, now time.Time) (records []kafka.Record) {
	reply, size := verdictsReply{SubscriptionReply: NewSubscriptionReply(false)}, 0
	flush := func() {
		record := reply.Record(topic, request, newID(), now)
		record.Value = asData(reply)
		records, reply.Verdicts, size = append(records, record), nil, 0
	}
	for _, verdict := range v {
		for i, id := range verdict.Handles {
			if i == 0 || size == 0 {
				reply.Verdicts, size = append(reply.Verdicts, Verdict{Status: verdict.Status, Reason: verdict.Reason}), size+len(verdict.Reason)+64
			}
			last := &reply.Verdicts[len(reply.Verdicts)-1]
			if last.Handles, size = append(last.Handles, id), size+len(id)+3; size > verdictBytes {
				flush()
			}
		}
	}
	if size > 0 {
		flush()
	}
	return records
}

// DecodeVerdicts reads a reply's value. It returns none where the reply covers the whole request.
func DecodeVerdicts(value []byte) (Verdicts, error) {
	var body subscriptionBody[verdictsReply]
	if err := json.Unmarshal(value, &body); err != nil {
		return nil, fmt.Errorf("it is not a plugin's reply: %w", err)
	}
	for _, verdict := range body.Data.Verdicts {
		if verdict.Status != VerdictAccepted && verdict.Status != VerdictRejected && verdict.Status != VerdictUnreachable {
			return nil, fmt.Errorf("a verdict's status is %.40q, not %s, %s or %s", verdict.Status, VerdictAccepted, VerdictRejected, VerdictUnreachable)
		}
	}
	return body.Data.Verdicts, nil
}
