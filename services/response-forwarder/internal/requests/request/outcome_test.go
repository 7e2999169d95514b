package request

import (
	"encoding/hex"
	"testing"

	"github.com/stretchr/testify/require"
)

func TestTheStoredFormOfOutcomes(t *testing.T) {
	encoded := Outcomes{{Delivery: Delivered, Unstored: true, Code: 112, Winner: 0xab, SettledAt: 0xcd}}.Encode()
	require.Equal(t, "0201"+"0070"+"00000000000000ab"+"00000000000000cd", hex.EncodeToString(encoded))
}

func FuzzDecodeOutcomes(f *testing.F) {
	f.Add([]byte{}, uint8(3))
	f.Add(Outcomes{{Delivery: Settled, Code: 102}, {}}.Encode(), uint8(2))
	f.Add([]byte{1}, uint8(1))
	f.Fuzz(func(t *testing.T, data []byte, size uint8) {
		outcomes, err := DecodeOutcomes(data, int(size))
		if err != nil {
			return
		}
		require.Len(t, outcomes, int(size))
		again, err := DecodeOutcomes(outcomes.Encode(), int(size))
		require.NoError(t, err)
		require.Equal(t, outcomes, again)
	})
}
