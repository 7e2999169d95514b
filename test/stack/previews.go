package stack

import (
	"encoding/json"
	"net/http"
	"strings"
	"testing"

	"github.com/IBM/sarama"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

// PreviewsPath is the route of the default namespace's previews.
const PreviewsPath = "/v3/namespaces/default/previews"

// Preview is one that was started.
type Preview struct {
	Path string
	// Headers go with each Get.
	Headers []string
	// These are set by Await.
	Program string `json:"programId"`
	State   string `json:"previewStatus"`
	Failure string `json:"failureMessage"`

	t     testing.TB
	stack *Stack
}

// PreviewOf is a request for a preview. app is its appPreviewConfig, and args are pairs of name and value.
func PreviewOf(program string, input any, app Object, args ...string) Object {
	named := Object{}
	for ; len(args) > 0; args = args[2:] {
		named[args[0]] = args[1]
	}
	return Object{"preview": Object{"programId": program, "runtimeArgs": named}, "config": Object{"input": input, "appPreviewConfig": app}}
}

// Started takes the answer to a start.
func (s *Stack) Started(t testing.TB, response Response) *Preview {
	t.Helper()
	var started struct{ Namespace, Application string }
	response.Expect(http.StatusOK).Into(&started)
	return &Preview{Path: "/v3/namespaces/" + started.Namespace + "/previews/" + started.Application, t: t, stack: s}
}

// Preview runs a preview to its end, whichever that is.
func (s *Stack) Preview(t testing.TB, request any) *Preview {
	t.Helper()
	return s.Started(t, s.Do(t, http.MethodPost, PreviewsPath, request)).Await()
}

// Get calls one of the preview's routes.
func (p *Preview) Get(route string) Response {
	p.t.Helper()
	return p.stack.Do(p.t, http.MethodGet, p.Path+route, nil, p.Headers...)
}

// Await waits for the end.
func (p *Preview) Await() *Preview {
	p.t.Helper()
	Await(p.t, "the preview to end", func() bool {
		p.Get("/status?wait=10s").Expect(http.StatusOK).Into(p)
		return p.State != "RUNNING"
	})
	return p
}

// Completed expects a good end, and holds every record against the shape that the gateway gives for it.
func (p *Preview) Completed() *Preview {
	p.t.Helper()
	require.Equal(p.t, "COMPLETED", p.State, p.Failure)
	var catalog struct {
		Programs []struct {
			ProgramID string
			Stages    []struct {
				Name    string
				Records map[string]struct{ Members []string }
			}
		}
	}
	p.stack.Do(p.t, http.MethodGet, "/v3/preview-programs", nil).Expect(http.StatusOK).Into(&catalog)
	members := map[string][]string{}
	for _, program := range catalog.Programs {
		for _, stage := range program.Stages {
			for property, shape := range stage.Records {
				members[program.ProgramID+stage.Name+property] = shape.Members
			}
		}
	}
	for _, stage := range p.Loggers() {
		var logger map[string][]map[string]json.RawMessage
		p.Get("/loggers/" + stage).Expect(http.StatusOK).Into(&logger)
		for property, records := range logger {
			allowed, described := members[p.Program+stage+property]
			require.True(p.t, described || len(records) == 0, "%s of %s has no shape", property, stage)
			for _, record := range records {
				for name := range record {
					if len(allowed) > 0 && record["truncated"] == nil {
						assert.Contains(p.t, allowed, name, "%s of %s", property, stage)
					}
				}
			}
		}
	}
	return p
}

// Loggers returns their names.
func (p *Preview) Loggers() (names []string) {
	p.t.Helper()
	p.Get("/loggers").Expect(http.StatusOK).Into(&names)
	return names
}

// Logged returns the records of a stage's property.
func Logged[T any](p *Preview, stage, property string) (records []T) {
	p.t.Helper()
	var logger map[string]json.RawMessage
	p.Get("/loggers/" + stage).Expect(http.StatusOK).Into(&logger)
	require.NoError(p.t, json.Unmarshal(logger[property], &records), "%s of %s", property, stage)
	return records
}

// Measures are those of a stage or a plugin.
type Measures struct {
	Name, Plugin           string
	Counts                 map[string]int
	ElapsedMs, SimulatedMs float64
}

// Metrics returns the measures by stage name and by plugin URL.
func (p *Preview) Metrics() map[string]Measures {
	p.t.Helper()
	var body struct{ Stages, Plugins []Measures }
	p.Get("/metrics").Expect(http.StatusOK).Into(&body)
	byName := map[string]Measures{}
	for _, m := range append(body.Stages, body.Plugins...) {
		byName[m.Name+m.Plugin] = m
	}
	return byName
}

// EndOffsets returns those of all the stack's topics on the broker, which are at least NCMP's own.
func (s *Stack) EndOffsets(t testing.TB) map[string]map[int32]int64 {
	ends := map[string]map[int32]int64{}
	s.Kafka.Admin(t, func(client sarama.Client, admin sarama.ClusterAdmin) {
		topics, err := admin.DescribeTopics(nil)
		require.NoError(t, err)
		for _, topic := range topics {
			if strings.HasPrefix(topic.Name, s.prefix) {
				ends[topic.Name] = endOffsets(t, client, topic.Name)
			}
		}
	})
	require.Contains(t, ends, s.Topics.Results)
	return ends
}

// AwaitLength waits until a topic has had so many records, without reading them.
func (k *Kafka) AwaitLength(t testing.TB, topic string, records int) {
	k.Admin(t, func(client sarama.Client, _ sarama.ClusterAdmin) {
		Await(t, "the records of "+topic, func() bool {
			missing := int64(records)
			for _, end := range endOffsets(t, client, topic) {
				missing -= end
			}
			return missing <= 0
		})
	})
}
