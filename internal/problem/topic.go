package problem

import (
	"errors"

	"example.com/ncmp/pkg/kafka"
)

// CheckTopic returns a Problem unless a client may name the topic for its results.
func CheckTopic(topics kafka.Topics, name string) error {
	if invalid, ok := errors.AsType[*kafka.ClientTopicError](topics.CheckClientTopic(name)); ok {
		return Invalid(invalid.Error(), "%s", invalid.Reason)
	}
	return nil
}
