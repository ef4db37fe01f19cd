//! Messages with memory of their own, through the real middleware within this process.

use std::sync::mpsc;
use std::time::{Duration, Instant};

use futures::FutureExt;
use rclrs::{Context, CreateBasicExecutor, Executor, InitOptions, Node, QoSProfile, SpinOptions};
use serde_json::json;

use super::{build, filled, support};
use crate::base::Value;
use crate::base::interface::{Sort, Type, TypeName};
use crate::ros::messages::{
    SetParameters, SetParametersRequest, SetParametersResponse, SetParametersResult,
};
use crate::ros::raw::{Client, Publisher, RawMessage, ServiceSupport, Subscription};

/// A node in a namespace of its own, in a domain that the other tests leave free.
fn node() -> (Executor, Node) {
    let namespace = format!("__ns:=/raw_{}", uuid::Uuid::new_v4().simple());
    let arguments = ["test", "--ros-args", "-r", &namespace].map(String::from);
    let context = Context::new(arguments, InitOptions::new().with_domain_id(Some(19))).unwrap();
    let executor = context.create_basic_executor();
    let node = executor.create_node("raw").unwrap();
    (executor, node)
}

fn spin_until<T>(executor: &mut Executor, mut outcome: impl FnMut() -> Option<T>) -> T {
    let deadline = Instant::now() + Duration::from_secs(120);
    loop {
        if let Some(outcome) = outcome() {
            return outcome;
        }
        assert!(Instant::now() < deadline, "nothing came");
        executor.spin(SpinOptions::new().timeout(Duration::from_millis(50)));
    }
}

#[test]
fn messages_of_both_sizes_requests_and_responses_arrive_whole() {
    let (mut executor, node) = node();
    let worker = node.create_worker(());
    let qos = QoSProfile::topics_default().transient_local();
    // The first fits a small block, and the second needs a large one.
    for name in ["UnboundedSequences", "MultiNested"] {
        let support = support(name);
        let value = Value::from(&filled(&Type::Message(support.description()), &mut 0));
        let sent = build(&support, &value);
        let (arrived, arrivals) = mpsc::channel();
        let receive = move |message: RawMessage, _| drop(arrived.send(message.into_value()));
        let _subscription = Subscription::new(&worker, name, support, qos, receive).unwrap();
        let publisher = Publisher::new(&node, name, support, qos).unwrap();
        publisher.publish(&sent).unwrap();
        assert_eq!(spin_until(&mut executor, || arrivals.try_recv().ok()), sent);
    }

    let echo = |request: SetParametersRequest| {
        let names = request.parameters.into_iter().map(|parameter| parameter.name);
        let results = names.map(|reason| SetParametersResult { successful: true, reason });
        SetParametersResponse { results: results.collect() }
    };
    let _service = node.create_service::<SetParameters, _>("echo", echo).unwrap();
    let of = TypeName::parse("rcl_interfaces/SetParameters", Sort::Service).unwrap();
    let support = ServiceSupport::load(&of, "").unwrap();
    let client = Client::new(&node, "echo", support, QoSProfile::services_default()).unwrap();
    spin_until(&mut executor, || client.is_ready().then_some(()));
    let request = Value::from(&json!({"parameters": [{"name": "é"}]}));
    // Valgrind sees to it that a response which nobody takes is freed all the same.
    drop(client.call(&RawMessage::build(&support.request, &request).unwrap()).unwrap());
    let mut reply = client.call(&RawMessage::build(&support.request, &request).unwrap()).unwrap();
    let response = spin_until(&mut executor, || (&mut reply).now_or_never()).unwrap().into_value();
    assert_eq!(response.to_json(), json!({"results": [{"successful": true, "reason": "é"}]}));

    let other = RawMessage::build(&super::support("Empty"), &Value::from(&json!({}))).unwrap();
    assert!(client.call(&other).is_err(), "a request of another type must not be sent");
}
