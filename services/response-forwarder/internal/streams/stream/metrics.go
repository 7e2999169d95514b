package stream

import (
	"github.com/prometheus/client_golang/prometheus"
	"github.com/prometheus/client_golang/prometheus/promauto"
)

// Metrics count what all streams do.
type Metrics struct {
	events, written, late, early, ahead *prometheus.CounterVec
}

// NewMetrics returns the one Metrics of a service.
func NewMetrics(factory promauto.Factory) *Metrics {
	counter := func(name, help string) *prometheus.CounterVec {
		return factory.NewCounterVec(prometheus.CounterOpts{Name: "ncmp_stream_" + name + "_total", Help: help}, []string{"stream"})
	}
	return &Metrics{
		events:  counter("events", "Events that have passed through a stream."),
		written: counter("written", "Records that a stream has written, dead letters aside."),
		late:    counter("late", "Events that came after one with a later time had left."),
		early:   counter("early", "Events that left before their time because the buffer was full."),
		ahead:   counter("ahead", "Events whose time was too far ahead to be believed."),
	}
}

type counters struct {
	events, written, late, early, ahead prometheus.Counter
}

func (m *Metrics) of(stream string) counters {
	return counters{
		m.events.WithLabelValues(stream), m.written.WithLabelValues(stream),
		m.late.WithLabelValues(stream), m.early.WithLabelValues(stream), m.ahead.WithLabelValues(stream),
	}
}

func (c counters) add(out Output, written int) {
	c.events.Add(float64(out.Released))
	c.written.Add(float64(written))
	c.late.Add(float64(out.Late))
	c.early.Add(float64(out.Early))
	c.ahead.Add(float64(out.Ahead))
}
