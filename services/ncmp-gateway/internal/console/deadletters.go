package console

import "time"

const lettersPath = "/ncmp/v1/dead-letters"

type letter struct {
	ID, Reason, Details        string
	Destination, CorrelationID string
	Time                       time.Time
	Origin                     struct {
		Topic             string
		Partition, Offset int
	}
	Size                    int
	Truncated               bool
	Key, Value, ValueBase64 string
	Headers                 map[string]string
}

func deadLetters(v visit) (page, error) {
	var data struct {
		DeadLetters []letter
		Next        string
	}
	err := v.get(lettersPath+v.pageQuery(), &data)
	data.Next = v.nextPage(data.Next)
	return page{Template: "dead-letters", Title: "Dead letters", Data: data}, err
}

func deadLetter(v visit) (page, error) {
	data := struct {
		letter
		Replayed bool
	}{Replayed: v.QueryParams().Has("replayed")}
	err := v.get(lettersPath+"/"+v.param("id"), &data.letter)
	return page{Template: "dead-letter", Title: "Dead letter " + data.ID, Data: data}, err
}

func replayLetter(v visit) (string, error) {
	return "/ui/dead-letters/" + v.param("id") + "?replayed", v.post(lettersPath+"/"+v.param("id")+"/replay", &struct{}{})
}
