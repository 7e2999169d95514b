package conformance

import (
	"testing"

	"github.com/stretchr/testify/assert"

	"example.com/ncmp/pkg/kafka"
)

func TestARecordOfAnotherDeviceIsNotTakenForOurs(t *testing.T) {
	for key, ours := range map[string]bool{"device-1": true, "/ME=device-1/cell": true, "device-10": false, "mydevice-1": false} {
		assert.Equal(t, ours, naming("device-1")(kafka.Record{Key: []byte(key)}), key)
	}
}
