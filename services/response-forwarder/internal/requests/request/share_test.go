package request

import (
	"fmt"
	"testing"

	"github.com/stretchr/testify/assert"

	"example.com/ncmp/internal/budget"
)

func chunkOf(client, request string, size int64) QueuedChunk {
	return QueuedChunk{Owner: budget.Owner{Client: client, Request: request}, Size: size}
}

func TestAdmit(t *testing.T) {
	load, huge := NewLoad(100), chunkOf("", "huge", 25)
	for range 10 {
		load.Admit([]QueuedChunk{huge})
	}
	assert.Equal(t, 50, load.Free(), "one request fills half")
	assert.Len(t, load.Admit([]QueuedChunk{huge, chunkOf("", "a", 25), chunkOf("", "b", 10)}), 2)
	assert.Empty(t, load.Admit([]QueuedChunk{chunkOf("", "large", 25), chunkOf("", "small", 1)}), "nothing overtakes a newcomer")
}

func TestOneClientDoesNotFillAPlugin(t *testing.T) {
	var queue []QueuedChunk
	for i := range 100 {
		queue = append(queue, chunkOf("busy", fmt.Sprint(i), 1))
	}
	neighbour := chunkOf("neighbour", "n", 3)
	admitted := NewLoad(90).Admit(append(queue, neighbour))
	assert.Len(t, admitted, 81)
	assert.Contains(t, admitted, neighbour)
}
