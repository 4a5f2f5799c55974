#[tokio::main(flavor = "current_thread")]
async fn main() -> Result<(), lambda_http::Error> {
    hookloft_web::serve(hookloft_console::router(hookloft_service::lambda::start().await?)).await
}
