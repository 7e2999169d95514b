package preview

import (
	"encoding/json"
	"unicode/utf8"

	"example.com/ncmp/pkg/kafka"
)

// Masked returns private properties as a record may show them: by name alone.
func Masked(private map[string]string) map[string]string {
	masked := make(map[string]string, len(private))
	for name := range private {
		masked[name] = "****"
	}
	return masked
}

// Payload shows JSON as it is, other text as a string, and other bytes in base64.
func Payload(data []byte) any {
	switch {
	case len(data) == 0:
		return nil
	case !utf8.Valid(data):
		return map[string][]byte{"base64": data}
	case json.Valid(data):
		return json.RawMessage(data)
	default:
		return string(data)
	}
}

// Event is a Kafka record as a logger shows it.
type Event struct {
	// At is when it is written or read, from the simulated start.
	At      Delay             `json:"at"`
	Topic   string            `json:"topic"`
	Key     string            `json:"key,omitempty"`
	Headers map[string]string `json:"headers"`
	Value   any               `json:"value"`
}

// EventOf shows a record.
func EventOf(record kafka.Record, at Delay) Event {
	headers := make(map[string]string, len(record.Headers))
	for _, h := range record.Headers {
		headers[h.Key] = h.Value
	}
	return Event{At: at, Topic: record.Topic, Key: string(record.Key), Headers: headers, Value: Payload(record.Value)}
}

// Refusal is the error record of a request that the real entry point would turn down.
type Refusal struct {
	Message string `json:"message"`
	Details string `json:"details,omitempty"`
}
