package previews

import (
	"encoding/json"
	"fmt"
	"maps"
	"slices"
	"time"

	"example.com/ncmp/pkg/events"
	"example.com/ncmp/pkg/kafka"
	"example.com/ncmp/pkg/preview"
)

// An arrival is a record, and when it is read.
type arrival struct {
	kafka.Record
	at time.Duration
	// time, if set, is mocked in place of the event's own.
	time time.Time
}

// writtenEvent is a record as a client writes it.
type writtenEvent struct {
	Key       *string           `json:"key"`
	Headers   map[string]string `json:"headers"`
	Value     json.RawMessage   `json:"value"`
	Timestamp time.Time         `json:"timestamp"`
	Arrival   *preview.Delay    `json:"arrival"`
	Time      time.Time         `json:"time"`
}

// arrivalsOf reads the events of a run that begins at start.
func arrivalsOf(run *preview.Run, topic string, start time.Time) ([]arrival, error) {
	var list preview.Records
	place := "config.input"
	for _, stage := range []string{preview.Decoding, preview.Order} {
		if run.Mocks(stage) {
			place, list = "outputs."+stage+".data", run.Output(stage)
		}
	}
	if place == "config.input" {
		if err := preview.Decode(place, run.Input, &list); err != nil {
			return nil, err
		}
	}
	arrivals := make([]arrival, len(list))
	var at time.Duration
	for i, text := range list {
		event, err := readEvent(fmt.Sprintf("%s[%d]", place, i), text)
		switch {
		case err != nil:
			return nil, err
		case !event.Time.IsZero() && place != "outputs.decode.data":
			return nil, preview.Faultf("%s[%d] has a time, which only outputs.decode takes. The record's own is its timestamp.", place, i)
		case event.Arrival != nil && time.Duration(*event.Arrival) < at:
			return nil, preview.Faultf("%s[%d] arrives before the event that it follows.", place, i)
		case event.Arrival != nil:
			at = time.Duration(*event.Arrival)
		}
		arrivals[i] = arrival{event.record(topic, int64(i), start.Add(at)), at, event.Time}
	}
	return arrivals, nil
}

// readEvent takes anything but an object with a value for a record's bare value.
func readEvent(place string, text json.RawMessage) (event writtenEvent, err error) {
	var members map[string]json.RawMessage
	_ = json.Unmarshal(text, &members) // what is no object has no members
	switch {
	case members["specversion"] != nil:
		return writtenEvent{Value: text, Headers: map[string]string{events.HeaderContentType: "application/cloudevents+json"}}, nil
	case members["value"] == nil:
		return writtenEvent{Value: text}, nil
	}
	err = preview.Decode(place, text, &event)
	return event, err
}

func (e writtenEvent) record(topic string, offset int64, arrives time.Time) kafka.Record {
	record := kafka.Record{Topic: topic, Offset: offset, Value: e.Value, Time: e.Timestamp}
	var text string
	if json.Unmarshal(e.Value, &text) == nil {
		record.Value = []byte(text)
	}
	if e.Key != nil {
		record.Key = []byte(*e.Key)
	}
	if record.Time.IsZero() {
		record.Time = arrives
	}
	for _, name := range slices.Sorted(maps.Keys(e.Headers)) {
		record.Headers = append(record.Headers, kafka.Header{Key: name, Value: e.Headers[name]})
	}
	return record
}
