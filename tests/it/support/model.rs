//! A scripted model on loopback, which speaks as much of the Messages API as Claude Code needs.

use std::sync::{Arc, Mutex};

use serde_json::{Value, json};

/// One request: a conversation so far.
#[derive(Clone)]
pub struct Request(pub Value);

fn text_of(content: &Value) -> String {
    match content {
        Value::String(text) => text.clone(),
        Value::Array(blocks) => {
            blocks.iter().map(|block| text_of(block.get("content").unwrap_or(&block["text"])) + "\n").collect()
        }
        _ => String::new(),
    }
}

impl Request {
    fn messages(&self) -> &[Value] {
        self.0["messages"].as_array().unwrap()
    }

    /// Everything before the model's first turn.
    pub fn opening(&self) -> String {
        self.messages()
            .iter()
            .take_while(|message| message["role"] != "assistant")
            .map(|message| text_of(&message["content"]))
            .collect()
    }

    /// A role's brief, which is in the system prompt when a run is driven.
    pub fn brief(&self) -> String {
        let all = text_of(&self.0["system"]) + &self.opening();
        all.split_once("# Ticket ").map_or(self.opening(), |(_, brief)| brief.to_owned())
    }

    /// Everything since its last turn.
    pub fn news(&self) -> String {
        let start =
            self.messages().iter().rposition(|message| message["role"] == "assistant").map_or(0, |last| last + 1);
        self.messages()[start..].iter().map(|message| text_of(&message["content"])).collect()
    }

    pub fn turns(&self) -> usize {
        self.messages().iter().filter(|message| message["role"] == "assistant").count()
    }

    /// The role whose agent this is, going by its system prompt. Empty for the main conversation.
    pub fn role(&self) -> &'static str {
        let openings = [
            ("archaeologist", "You turn one spec into"),
            ("mason", "You write tests for code"),
            ("builder", "You write the code that"),
            ("architect", "You write specs"),
            ("saboteur", "You look for ways"),
            ("analyst", "You study a project"),
            ("tester", "You write tests before"),
            ("developer", "You implement a task"),
            ("judge", "You judge work"),
        ];
        let system = text_of(&self.0["system"]);
        openings.into_iter().find(|(_, opening)| system.contains(opening)).map_or("", |(role, _)| role)
    }

    pub fn offers(&self, tool: &str) -> bool {
        self.0["tools"].as_array().is_some_and(|tools| tools.iter().any(|offered| offered["name"] == tool))
    }
}

pub fn call(tool: &str, input: Value) -> Value {
    json!({"type": "tool_use", "name": tool, "input": input})
}

pub fn say(text: &str) -> Vec<Value> {
    vec![json!({"type": "text", "text": text})]
}

pub struct Model {
    server: Arc<tiny_http::Server>,
    requests: Arc<Mutex<Vec<Request>>>,
}

impl Model {
    /// `script` gives the content of each reply.
    pub fn start(script: impl Fn(&Request) -> Vec<Value> + Send + 'static) -> Self {
        let model =
            Self { server: Arc::new(tiny_http::Server::http("127.0.0.1:0").unwrap()), requests: Arc::default() };
        let (server, requests) = (model.server.clone(), model.requests.clone());
        std::thread::spawn(move || {
            for (number, mut incoming) in server.incoming_requests().enumerate() {
                let request = Request(serde_json::from_reader(incoming.as_reader()).unwrap_or_default());
                let (kind, body) = if incoming.url().split('?').next().unwrap().ends_with("/messages") {
                    requests.lock().unwrap().push(request.clone());
                    // Titles and summaries are asked for without tools. The cap ends a script that has gone wrong.
                    let blocks = if request.offers("Read") && number < 400 { script(&request) } else { say("done") };
                    ("text/event-stream", stream(number, &request, blocks))
                } else {
                    ("application/json", json!({"input_tokens": 1}).to_string())
                };
                let header = tiny_http::Header::from_bytes("Content-Type", kind).unwrap();
                // The client may have left already.
                let _ = incoming.respond(tiny_http::Response::from_string(body).with_header(header));
            }
        });
        model
    }

    pub fn url(&self) -> String {
        format!("http://{}", self.server.server_addr())
    }

    pub fn requests(&self) -> Vec<Request> {
        self.requests.lock().unwrap().clone()
    }

    /// The whole of every request that was sent for a role.
    pub fn sent_for(&self, role: &str) -> String {
        self.requests().iter().filter(|request| request.role() == role).map(|request| request.0.to_string()).collect()
    }
}

impl Drop for Model {
    fn drop(&mut self) {
        self.server.unblock();
    }
}

fn stream(number: usize, request: &Request, blocks: Vec<Value>) -> String {
    let usage = json!({"input_tokens": 1, "output_tokens": 1});
    let message = json!({"id": format!("msg_{number}"), "type": "message", "role": "assistant", "model": request.0["model"], "content": [], "usage": usage});
    let mut events = vec![json!({"type": "message_start", "message": message})];
    let stop_reason = if blocks.iter().any(|block| block["type"] == "tool_use") { "tool_use" } else { "end_turn" };
    for (index, block) in blocks.into_iter().enumerate() {
        let (start, delta) = match block["type"].as_str() {
            Some("text") => (json!({"type": "text", "text": ""}), json!({"type": "text_delta", "text": block["text"]})),
            _ => (
                json!({"type": "tool_use", "id": format!("toolu_{number}_{index}"), "name": block["name"], "input": {}}),
                json!({"type": "input_json_delta", "partial_json": block["input"].to_string()}),
            ),
        };
        events.push(json!({"type": "content_block_start", "index": index, "content_block": start}));
        events.push(json!({"type": "content_block_delta", "index": index, "delta": delta}));
        events.push(json!({"type": "content_block_stop", "index": index}));
    }
    events.push(json!({"type": "message_delta", "delta": {"stop_reason": stop_reason}, "usage": usage}));
    events.push(json!({"type": "message_stop"}));
    events.iter().map(|event| format!("event: {}\ndata: {event}\n\n", event["type"].as_str().unwrap())).collect()
}
