// Threads that are started and joined within one call of an op. So none is alive at a fork, which
// OpenMP's do not survive, and no other library's pool is touched.
#pragma once

#include <atomic>
#include <chrono>
#include <condition_variable>
#include <functional>
#include <mutex>
#include <thread>
#include <vector>

namespace volops {

class Workers {
 public:
  ~Workers() {
    Lock lock(mutex_);
    is_ending_ = true;
    announce();
    lock.unlock();
    for (std::thread& thread : threads_) thread.join();
  }

  // Calls `part` with each number below `parts`. The caller takes those that no thread is in time
  // for, so a short job does not wait for one to start.
  void share(int parts, const std::function<void(int)>& part) {
    Lock lock(mutex_);
    if (unfinished_ > 0) {  // a part is sharing out its own work
      lock.unlock();
      for (int number = 0; number < parts; ++number) part(number);
      return;
    }
    part_ = &part;
    next_ = 0;
    parts_ = unfinished_ = parts;
    announce();
    take_parts(lock);
    while (unfinished_ > 0) await_change(lock);
  }

 private:
  using Lock = std::unique_lock<std::mutex>;

  void take_parts(Lock& lock) {
    while (next_ < parts_) {
      const int number = next_++;
      // Each starts two more, so that no thread waits for many to be started.
      for (int i = 0; i < 2 && next_ < parts_ && int(threads_.size()) < parts_ - 1; ++i) start();
      lock.unlock();
      (*part_)(number);
      lock.lock();
      if (--unfinished_ == 0) announce();
    }
  }

  void start() {
    try {
      threads_.emplace_back([this] {
        Lock lock(mutex_);
        for (take_parts(lock); !is_ending_; take_parts(lock)) await_change(lock);
      });
    } catch (const std::exception&) {  // the system has none to spare, and fewer will do
    }
  }

  void announce() {
    ++changes_;
    changed_.notify_all();
  }

  // Waking takes longer than most waits between the steps of an op, so this polls first.
  void await_change(Lock& lock) {
    using Clock = std::chrono::steady_clock;
    const unsigned seen = changes_;
    lock.unlock();
    const auto deadline = Clock::now() + std::chrono::microseconds(200);
    while (changes_ == seen && Clock::now() < deadline) std::this_thread::yield();
    lock.lock();
    changed_.wait(lock, [&] { return changes_ != seen; });
  }

  std::mutex mutex_;
  std::condition_variable changed_;
  std::atomic<unsigned> changes_{0};
  std::vector<std::thread> threads_;
  const std::function<void(int)>* part_ = nullptr;
  int next_ = 0, parts_ = 0, unfinished_ = 0;
  bool is_ending_ = false;
};

}  // namespace volops
